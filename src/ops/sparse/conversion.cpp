// Between formats, types and devices, and to dense arrays.
#include "base/text.hpp"
#include "cupric/indexing.hpp"
#include "cupric/manipulation.hpp"
#include "cupric/sorting.hpp"
#include "ops/sparse/routes.hpp"

namespace cupric::detail::routines::sparse {
namespace {

/// The pattern with each of the arrays that it has replaced.
std::shared_ptr<sparse_pattern> remade(const sparse_pattern& old,
                                       const std::function<handle(const handle&)>& change) {
  const bool has_lines = old.lines.get() != nullptr;
  return make_pattern(old.line_count, old.line_length, change(old.indices),
                      has_lines ? change(old.lines) : handle(),
                      has_lines ? handle() : change(offsets_of(old)));
}

/// Zeros, with each value at its place.
handle spread(const handle& values, const positions& at, std::int64_t size) {
  handle dense = make_full(values->type, size, *values->place, false);
  if (values->size > 0) write_selected(pass(selected(dense, at)), pass(values));
  return dense;
}

}  // namespace

sparse_matrix ordered(const sparse_matrix& a, bool by_columns) {
  if (a.by_columns == by_columns) return a;
  const sparse_pattern& old = *a.pattern;
  const dtype index_type = index_type_of(a);
  // The libraries need offsets on both sides, which may dwarf the entries.
  if (index_type == dtype::int32 && a.values->size > 0 && !old.lines.get() &&
      old.line_length / 16 <= a.values->size && suits_library(a)) {
    const handle offsets = fresh(index_type, old.line_length + 1, place_of(a));
    const handle indices = fresh(index_type, a.values->size, place_of(a)),
                 values = fresh(a.values->type, a.values->size, place_of(a));
    exec::run_routine(primitives::sparse_transpose{old.line_length}, {offsets_of(old), old.indices, a.values},
                      {offsets, indices, values});
    return {make_pattern(old.line_length, old.line_count, indices, {}, offsets), values, by_columns};
  }
  const positions order = widened(sorting_order(pass(old.indices), {}, nullptr));
  const positions lines = eval(lines_of(old));
  return {make_pattern(old.line_length, old.line_count,
                       to_fresh_array(access::pass(take(lines, order)), index_type),
                       to_fresh_array(pass(gathered(old.indices, order)), index_type), {}),
          to_fresh_array(pass(gathered(a.values, order)), a.values->type), by_columns};
}

}  // namespace cupric::detail::routines::sparse

namespace cupric::detail {

sparse_matrix sparse_as(sparse_matrix a, sparse_kind wanted) {
  using namespace routines::sparse;
  if (index_type_of(a) != wanted.index_type) {
    check_indexable(shape_of(a), a.values->size, wanted.index_type);
    a.pattern = remade(*a.pattern,
                       [&](const handle& x) { return to_fresh_array(routines::pass(x), wanted.index_type); });
  }
  if (a.values->type != wanted.type) a.values = to_fresh_array(routines::pass(a.values), wanted.type);
  const bool wants_lines = wanted.format == format::coo;
  if (!wants_lines) a = ordered(a, wanted.format == format::csc);
  if (const sparse_pattern& old = *a.pattern; wants_lines != (old.lines.get() != nullptr)) {
    handle lines = wants_lines ? to_fresh_array(access::pass(lines_of(old)), wanted.index_type) : handle();
    a.pattern = make_pattern(old.line_count, old.line_length, old.indices, std::move(lines), offsets_of(old));
  }
  return a;
}

sparse_matrix sparse_to_device(const sparse_matrix& a, device target) {
  if (routines::sparse::place_of(a) == target) return a;
  const auto moved = [&](const handle& x) { return to_device(routines::pass(x), target); };
  return {routines::sparse::remade(*a.pattern, moved), moved(a.values), a.by_columns};
}

sparse_matrix sparse_with_values(const sparse_matrix& a, const argument& values) {
  handle fresh = routines::scratch_copy(values, values.type);
  routines::sparse::check_one_device(*fresh->place, *a.values->place);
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
  using namespace routines::sparse;
  const sparse_pattern& pattern = *a.pattern;
  if (which == sparse_part::offsets) return offsets_of(pattern);
  if (which == sparse_part::indices || (which == sparse_part::rows) == a.by_columns) return pattern.indices;
  return pattern.lines.get() ? pattern.lines
                             : to_fresh_array(access::pass(lines_of(pattern)), index_type_of(a));
}

handle sparse_to_dense(const sparse_matrix& a) {
  using namespace routines::sparse;
  const shape extents = shape_of(a);
  const std::int64_t size = checked_size(extents);
  return reshaped(routines::pass(spread(a.values, rows_of(a) * extents[1] + columns_of(a), size)), extents);
}

handle sparse_diagonal(const sparse_matrix& a) {
  using namespace routines::sparse;
  const sparse_matrix on = filtered(a, rows_of(a) == columns_of(a));
  return spread(on.values, rows_of(on), std::min(a.pattern->line_count, a.pattern->line_length));
}

}  // namespace cupric::detail
