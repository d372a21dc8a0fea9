// From what users write as an index to the elements that it chooses.
#include "cupric/indexing.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/evaluate.hpp"
#include "ops/algorithms/selection.hpp"
#include "ops/building.hpp"
#include "ops/checks.hpp"

namespace cupric::detail {
namespace {

struct axis_indices {
  int axis;
  handle indices;
};

/// None if the result is empty, in which case no index is looked at.
std::optional<addresses> addresses_unless_empty(const handle& source, const shape& extents) {
  if (checked_size(extents) == 0) return std::nullopt;
  if (source->size > 0) return addresses(source, extents);
  throw index_error(
      concat("shape ", source->extents, " has no elements for the indices to choose; check size() first"));
}

/// The indices broadcast together. Their axes stand at `first` among the source's other axes.
handle select_by_indices(const handle& source, std::span<const axis_indices> all, int first) {
  shape index_extents, others;
  axis_set is_indexed;
  for (const axis_indices& each : all) {
    graph::common_place(source->place, each.indices->place);
    index_extents = broadcast_shapes(index_extents, each.indices->extents);
    is_indexed[each.axis] = true;
  }
  for (int axis = 0; axis < source->extents.size(); ++axis) {
    if (!is_indexed[axis]) others.push_back(source->extents[axis]);
  }
  const shape extents = build::splice(others, first, 0, index_extents);
  std::optional<addresses> chosen = addresses_unless_empty(source, extents);
  for (int axis = 0, other = 0; chosen && axis < source->extents.size(); ++axis) {
    if (is_indexed[axis]) continue;
    chosen->follow(axis, other < first ? other : other + index_extents.size());
    ++other;
  }
  for (const axis_indices& each : all) {
    if (chosen)
      chosen->check_and_set(each.axis, build::extend_to_rank(each.indices, each.indices->extents.size() +
                                                                               others.size() - first));
  }
  return select_by_addresses(source, extents, std::move(chosen));
}

handle true_positions(const handle& x, std::string_view function) {
  return compacted(build::spread(build::positions(x->extents), x->extents, *x->place),
                   graph::as_type(x, dtype::boolean), function);
}

std::vector<handle> true_coordinates(const handle& x, std::string_view function) {
  const shape& extents = x->extents;
  if (extents.empty())
    throw shape_error(
        concat(function, " needs an array with axes, not shape (); use cupric::reshape(x, -1)"));
  std::vector<handle> coordinates(extents.size(), true_positions(x, function));
  if (extents.size() == 1) return coordinates;
  for (int axis = extents.size(); --axis > 0;) {
    coordinates[axis - 1] = build::apply(operation::quotient, coordinates[axis], extents[axis]);
    coordinates[axis] =
        build::subtract(coordinates[axis], build::multiply(coordinates[axis - 1], extents[axis]));
  }
  exec::compute(coordinates);
  return coordinates;
}

/// NumPy's rules. The slices go first, as a view that keeps every axis that an array indexes.
class mixed_index {
 public:
  mixed_index(const handle& source, std::span<const index_part> parts) {
    std::vector<handle> arrays;
    int named = 0;
    for (const index_part& part : parts) {
      const handle& array = arrays.emplace_back(part.array.is_scalar() ? handle() : graph::take(part.array));
      const subscript::part_kind kind = part.plain.kind;
      named += is_mask(array) ? array->extents.size()
                              : kind == subscript::part_kind::position || kind == subscript::part_kind::range;
    }
    for (std::size_t index = 0; index < parts.size(); ++index)
      add(parts[index].plain, arrays[index], source->extents.size() - named);
    view_ = sliced(source, plain_);
    for (const axis_indices& mask : masks_) {
      const shape& extents = mask.indices->extents;
      if (const shape covered = build::axes_between(view_->extents, mask.axis, mask.axis + extents.size());
          covered != extents) {
        throw index_error(concat("a mask of shape ", extents, " does not match the extents ", covered,
                                 " that it indexes in shape ", source->extents, "; give it those"));
      }
      int axis = mask.axis;
      for (handle& line : true_coordinates(mask.indices, "a mask beside other indices"))
        indices_.push_back({axis++, std::move(line)});
    }
  }

  handle select() const { return select_by_indices(view_, indices_, runs_ > 1 ? 0 : first_); }

 private:
  static bool is_mask(const handle& array) { return array.get() && array->type == dtype::boolean; }

  void add(const subscript& plain, const handle& array, int unnamed) {
    // Beside arrays, a position counts as one, which matters only for where their axes go.
    const bool is_position = !array.get() && plain.kind == subscript::part_kind::position;
    const bool is_advanced = array.get() || is_position;
    if (is_advanced && !after_advanced_ && runs_++ == 0) first_ = axis_;
    after_advanced_ = is_advanced;
    if (!array.get()) {
      plain_.push_back(plain);
      axis_ += plain.kind == subscript::part_kind::ellipsis ? std::max(unnamed, 0) : !is_position;
      return;
    }
    (is_mask(array) ? masks_ : indices_).push_back({axis_, array});
    const int covered = is_mask(array) ? array->extents.size() : 1;
    plain_.insert(plain_.end(), covered, slice());
    axis_ += covered;
  }

  std::vector<subscript> plain_;
  std::vector<axis_indices> indices_, masks_;
  handle view_;
  /// Of the view.
  int axis_ = 0, first_ = 0;
  /// How many runs of neighbours the arrays form.
  int runs_ = 0;
  bool after_advanced_ = false;
};

}  // namespace

handle selection_of(const argument& x, std::initializer_list<index_part> index) {
  const handle source = graph::take(x);
  const argument& first = index.begin()->array;
  if (index.size() == 1 && first.type == dtype::boolean) return select_by_mask(source, graph::take(first));
  return mixed_index(source, index).select();
}

handle selected_on_axis(const argument& x, const argument& indices, optional_index axis) {
  const handle source = graph::take(x);
  const axis_indices taken{build::required_axis(axis, source->extents, "take"), graph::take(indices)};
  return share(resolved(select_by_indices(source, {&taken, 1}, taken.axis)));
}

handle selected_along_axis(const argument& x, const argument& indices, optional_index along) {
  const handle source = graph::take(x), lines = graph::take(indices);
  graph::common_place(source->place, lines->place);
  const int rank = source->extents.size(),
            axis = build::required_axis(along, source->extents, "take_along_axis");
  if (lines->extents.size() != rank) {
    throw shape_error(concat("indices of shape ", lines->extents, " cannot go along an axis of shape ",
                             source->extents,
                             "; they need as many axes, so add some with cupric::expand_dims"));
  }
  const shape extents = broadcast_shapes(build::splice(source->extents, axis, 1, 1), lines->extents);
  std::optional<addresses> chosen = addresses_unless_empty(source, extents);
  for (int other = 0; chosen && other < rank; ++other) {
    // As indices, the other axes too have a say in which writes repeat.
    if (other == axis) {
      chosen->check_and_set(axis, lines);
    } else if (source->extents[other] > 1) {
      chosen->set(other, build::coordinate(extents, other, chosen->index_type()));
    }
  }
  return select_by_addresses(source, extents, std::move(chosen));
}

handle flat_positions(const argument& x) { return true_positions(graph::take(x), "flatnonzero"); }

std::vector<array<std::int64_t>> positions_by_axis(const argument& x) {
  std::vector<array<std::int64_t>> arrays;
  for (handle& line : true_coordinates(graph::take(x), "nonzero"))
    arrays.push_back(access::make<array<std::int64_t>>(std::move(line)));
  return arrays;
}

}  // namespace cupric::detail
