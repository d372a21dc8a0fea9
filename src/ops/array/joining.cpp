#include "cupric/joining.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

/// Each element of a fused join looks at every part. Parts of one shape are better stored by one kernel,
/// which unequal ones cannot share.
constexpr std::size_t max_fused_equal_parts = 4, max_fused_parts = 16;

bool can_fuse(std::span<const handle> parts) {
  const auto is_as_first = [&](const handle& part) { return part->extents == parts[0]->extents; };
  const auto is_in_memory = [](const handle& part) { return underlying_array(part).get() != nullptr; };
  return parts.size() <=
             (std::ranges::all_of(parts, is_as_first) ? max_fused_equal_parts : max_fused_parts) &&
         std::ranges::all_of(parts, is_in_memory);
}

/// A list in braces hides which of its arrays are temporaries, but those have no other handle.
handle take_part(argument part) {
  part.is_temporary = part.kept && part.kept->get() && (*part.kept)->is_unique();
  return graph::take_operand(part);
}

/// Each part is padded with the later ones.
handle fused_join(std::span<const handle> parts, int axis, bool on_new_axis, const shape& extents) {
  handle result = build::option_as({}, parts[0]->type, {});
  shift_node how{.moved = 1 << axis, .rule = edge_rule::fill};
  how.before[axis] = extents[axis];
  for (std::size_t index = parts.size(); index-- > 0;) {
    handle part = underlying_array(parts[index]);
    if (on_new_axis) part = build::reshape(part, build::splice(part->extents, axis, 0, 1));
    how.before[axis] -= part->extents[axis];
    result = graph::shift(part, extents, how, result);
  }
  return result;
}

/// Too many parts for one node are written at once, a node's worth at a time.
handle written_join(std::span<handle> parts, int axis, bool on_new_axis, const shape& extents) {
  const handle result = graph::allocate(parts[0]->type, extents, *parts[0]->place);
  for (std::int64_t first = 0; !parts.empty();) {
    const std::span<handle> batch = parts.first(std::min(parts.size(), graph::max_joined_parts));
    parts = parts.subspan(batch.size());
    std::int64_t count = 0;
    for (const handle& part : batch) count += on_new_axis ? 1 : part->extents[axis];
    const handle place = build::narrow(result, axis, std::exchange(first, first + count), count);
    handle value = graph::join(batch, axis, on_new_axis, place->extents);
    exec::write({&place, 1}, {&value, 1});
  }
  return graph::as_expression(result);
}

}  // namespace

handle joined(std::span<const argument> given, std::int64_t named_axis, bool on_new_axis) {
  const char* function = on_new_axis ? "stack" : "concat";
  const composite call(function);
  if (given.empty()) throw shape_error(concat(function, " was given no arrays; give it at least one"));
  const handle first = take_part(given[0]);
  const int axis = checked_axis(named_axis, first->extents.size() + on_new_axis);
  shape extents = build::splice(first->extents, axis, !on_new_axis, 0);
  std::vector<handle> parts;
  for (const argument& each : given) {
    handle part = take_part(each);
    graph::common_place(first->place, part->place);
    if (part->extents.size() != first->extents.size() ||
        build::splice(part->extents, axis, !on_new_axis, extents[axis]) != extents) {
      throw shape_error(
          concat(function, " cannot join shapes ", first->extents, " and ", part->extents,
                 on_new_axis ? "; they must be equal" : concat("; they may differ only along axis ", axis)));
    }
    if (__builtin_add_overflow(extents[axis], on_new_axis ? 1 : part->extents[axis], &extents[axis]))
      refuse_size(extents[axis]);
    if (part->size > 0) parts.push_back(std::move(part));
  }
  if (parts.empty()) return graph::as_expression(graph::allocate(first->type, extents, *first->place));
  if (parts.size() == 1) return graph::as_expression(build::reshape(parts[0], extents));
  if (can_fuse(parts)) return fused_join(parts, axis, on_new_axis, extents);
  return parts.size() <= graph::max_joined_parts ? graph::join(parts, axis, on_new_axis, extents)
                                                 : written_join(parts, axis, on_new_axis, extents);
}

std::vector<handle> unstacked(const argument& x, std::int64_t named_axis) {
  const handle source = graph::take(x);
  const int axis = checked_axis(named_axis, source->extents.size());
  std::vector<handle> parts;
  parts.reserve(source->extents[axis]);
  for (std::int64_t position = 0; position < source->extents[axis]; ++position)
    parts.push_back(build::reshape(build::narrow(source, axis, position, 1),
                                   build::splice(source->extents, axis, 1, {})));
  return parts;
}

std::vector<handle> split_evenly(const argument& x, std::int64_t count, std::int64_t named_axis) {
  const handle source = graph::take(x);
  const int axis = checked_axis(named_axis, source->extents.size());
  const std::int64_t extent = source->extents[axis];
  if (count < 1 || extent % count != 0) {
    throw shape_error(concat("cannot split axis ", axis, " of shape ", source->extents, " into ", count,
                             " equal parts; use a count that divides ", extent,
                             ", or list the positions to cut at"));
  }
  std::vector<handle> parts;
  parts.reserve(count);
  for (std::int64_t part = 0; part < count; ++part)
    parts.push_back(build::narrow(source, axis, part * (extent / count), extent / count));
  return parts;
}

std::vector<handle> split_at(const argument& x, std::span<const std::int64_t> cuts, std::int64_t named_axis) {
  const handle source = graph::take(x);
  std::vector<subscript> index(checked_axis(named_axis, source->extents.size()) + 1, slice());
  std::vector<handle> parts;
  for (std::size_t part = 0; part <= cuts.size(); ++part) {
    index.back() = slice(part > 0 ? cuts[part - 1] : 0, part < cuts.size() ? cuts[part] : optional_index());
    parts.push_back(sliced(source, index));
  }
  return parts;
}

std::vector<handle> grids_of(std::span<const argument> given, indexing order) {
  if (given.size() > max_rank) refuse_rank(given.size());
  const int rank = static_cast<int>(given.size());
  const auto axis_of = [&](int line) {
    return order == indexing::xy && rank > 1 && line < 2 ? 1 - line : line;
  };
  std::vector<handle> grids;
  shape extents = std::vector<int>(rank);
  for (int line = 0; line < rank; ++line) {
    grids.push_back(graph::as_expression(graph::take_operand(given[line])));
    build::require_one_axis(*grids[line], "each line of a meshgrid");
    extents[axis_of(line)] = grids[line]->size;
  }
  for (int line = 0; line < rank; ++line) {
    index_map map;
    map.follow(axis_of(line), 0);
    grids[line] = graph::view(grids[line], extents, map);
  }
  return grids;
}

}  // namespace cupric::detail
