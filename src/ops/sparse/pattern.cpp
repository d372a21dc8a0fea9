// Reading sparsity patterns, and converting between formats, types and devices.
#include "ops/sparse/pattern.hpp"

#include <climits>

#include "base/text.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::sparse_ops {
namespace {

/// The pattern with each of the arrays that it has replaced.
std::shared_ptr<sparse_pattern> map_arrays(const sparse_pattern& old,
                                           const std::function<handle(const handle&)>& change) {
  const bool has_lines = old.lines.get() != nullptr;
  return make_pattern(old.line_count, old.line_length, change(old.indices),
                      has_lines ? change(old.lines) : handle(),
                      has_lines ? handle() : change(offsets_of(old)));
}

/// Zeros, with each value at its place.
handle scatter_to_dense(const handle& values, const index_expr& at, std::int64_t size) {
  handle dense = make_full(values->type, size, *values->place, false);
  if (values->size > 0) write_selected(pass(selected(dense, at)), pass(values));
  return dense;
}

}  // namespace

std::optional<std::int64_t> first_where(expr<bool> condition) {
  const std::int64_t count = condition.size();
  if (count == 0) return std::nullopt;
  const device place = condition.device();
  const std::int64_t first = min(where(std::move(condition), iota(count, place), count)).item();
  return first < count ? std::optional(first) : std::nullopt;
}

handle offsets_of(const sparse_pattern& pattern) {
  if (const std::lock_guard lock(pattern.cache_mutex); pattern.offsets.get()) return pattern.offsets;
  const dtype type = pattern.lines->type;
  const index_expr every_line = iota(pattern.line_count + 1, *pattern.lines->place);
  handle offsets = to_fresh_array(
      pass(insertion_points(pass(pattern.lines), pass(convert(access::pass(every_line), type)), side::left)),
      type);
  // Within a capture they are not computed until the graph runs.
  if (is_capturing()) return offsets;
  const std::lock_guard lock(pattern.cache_mutex);
  return pattern.offsets.get() ? pattern.offsets : pattern.offsets = offsets;
}

index_expr lines_of(const sparse_pattern& pattern) {
  if (pattern.lines.get()) return as_index(pattern.lines);
  const handle offsets = offsets_of(pattern);
  const index_expr every_entry = iota(pattern.indices->size, *offsets->place);
  return as_index(insertion_points(pass(offsets), pass(convert(access::pass(every_entry), offsets->type)),
                                   side::right)) -
         1;
}

void check_indexable(const shape& extents, std::int64_t entries, dtype index_type) {
  if (extents.size() != 2)
    throw shape_error(concat("a sparse matrix has two axes, but the shape is ", extents));
  for (const std::int64_t extent : extents) checked_size(extent);
  if (index_type == dtype::int64 || std::max({extents[0], extents[1], entries}) <= INT_MAX) return;
  throw shape_error(concat("a sparse matrix of shape ", extents, " with ", entries,
                           " entries is past 32-bit indices; use csr_array<T, std::int64_t> or the like"));
}

std::shared_ptr<sparse_pattern> make_pattern(std::int64_t line_count, std::int64_t line_length,
                                             handle indices, handle lines, handle offsets) {
  auto made = std::make_shared<sparse_pattern>();
  made->line_count = line_count;
  made->line_length = line_length;
  made->indices = std::move(indices);
  made->lines = std::move(lines);
  made->offsets = std::move(offsets);
  return made;
}

sparse_matrix with_major_axis(const sparse_matrix& a, bool by_columns) {
  if (a.by_columns == by_columns) return a;
  const sparse_pattern& old = *a.pattern;
  const dtype index_type = index_type_of(a);
  // The libraries need offsets on both sides, which may dwarf the entries.
  if (index_type == dtype::int32 && a.values->size > 0 && !old.lines.get() &&
      old.line_length / 16 <= a.values->size && suits_library(a)) {
    const handle offsets = graph::allocate(index_type, old.line_length + 1, place_of(a));
    const handle indices = graph::allocate(index_type, a.values->size, place_of(a)),
                 values = graph::allocate(a.values->type, a.values->size, place_of(a));
    exec::run_routine(primitives::sparse_transpose{old.line_length}, {offsets_of(old), old.indices, a.values},
                      {offsets, indices, values});
    return {make_pattern(old.line_length, old.line_count, indices, {}, offsets), values, by_columns};
  }
  const index_expr order = as_index(sorting_order(pass(old.indices), {}, nullptr));
  const index_expr lines = eval(lines_of(old));
  return {make_pattern(old.line_length, old.line_count,
                       to_fresh_array(access::pass(take(lines, order)), index_type),
                       to_fresh_array(pass(gathered(old.indices, order)), index_type), {}),
          to_fresh_array(pass(gathered(a.values, order)), a.values->type), by_columns};
}

}  // namespace cupric::detail::sparse_ops

namespace cupric::detail {

sparse_matrix sparse_as(sparse_matrix a, sparse_kind wanted) {
  using namespace sparse_ops;
  if (index_type_of(a) != wanted.index_type) {
    check_indexable(shape_of(a), a.values->size, wanted.index_type);
    a.pattern =
        map_arrays(*a.pattern, [&](const handle& x) { return to_fresh_array(pass(x), wanted.index_type); });
  }
  if (a.values->type != wanted.type) a.values = to_fresh_array(pass(a.values), wanted.type);
  const bool wants_lines = wanted.format == format::coo;
  if (!wants_lines) a = with_major_axis(a, wanted.format == format::csc);
  if (const sparse_pattern& old = *a.pattern; wants_lines != (old.lines.get() != nullptr)) {
    handle lines = wants_lines ? to_fresh_array(access::pass(lines_of(old)), wanted.index_type) : handle();
    a.pattern = make_pattern(old.line_count, old.line_length, old.indices, std::move(lines), offsets_of(old));
  }
  return a;
}

sparse_matrix sparse_to_device(const sparse_matrix& a, device target) {
  if (sparse_ops::place_of(a) == target) return a;
  const auto moved = [&](const handle& x) { return to_device(pass(x), target); };
  return {sparse_ops::map_arrays(*a.pattern, moved), moved(a.values), a.by_columns};
}

sparse_matrix sparse_with_values(const sparse_matrix& a, const argument& values) {
  handle fresh = scratch_copy(values, values.type);
  graph::common_place(fresh->place, a.values->place);
  if (fresh->extents != a.values->extents) {
    throw shape_error(concat("the values have shape ", fresh->extents, ", but the matrix stores ",
                             a.values->size, " entries; give one for each"));
  }
  return {a.pattern, std::move(fresh), a.by_columns};
}

shape shape_of(const sparse_matrix& a) {
  const sparse_pattern& pattern = *a.pattern;
  return a.by_columns ? shape(pattern.line_length, pattern.line_count)
                      : shape(pattern.line_count, pattern.line_length);
}

handle part_of(const sparse_matrix& a, sparse_part which) {
  using namespace sparse_ops;
  const sparse_pattern& pattern = *a.pattern;
  if (which == sparse_part::offsets) return offsets_of(pattern);
  if (which == sparse_part::indices || (which == sparse_part::rows) == a.by_columns) return pattern.indices;
  return pattern.lines.get() ? pattern.lines
                             : to_fresh_array(access::pass(lines_of(pattern)), index_type_of(a));
}

handle sparse_to_dense(const sparse_matrix& a) {
  using namespace sparse_ops;
  const shape extents = shape_of(a);
  const std::int64_t size = checked_size(extents);
  return reshaped(pass(scatter_to_dense(a.values, rows_of(a) * extents[1] + columns_of(a), size)), extents);
}

handle sparse_diagonal(const sparse_matrix& a) {
  using namespace sparse_ops;
  const sparse_matrix on = filtered(a, rows_of(a) == columns_of(a));
  return scatter_to_dense(on.values, rows_of(on), std::min(a.pattern->line_count, a.pattern->line_length));
}

}  // namespace cupric::detail
