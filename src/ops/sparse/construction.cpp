// Making sparse matrices. It is all array operations, so it takes any element type and no vendor library.
#include "base/text.hpp"
#include "cupric/counting.hpp"
#include "cupric/joining.hpp"
#include "cupric/scans.hpp"
#include "ops/sparse/pattern.hpp"

namespace cupric::detail::sparse_ops {
namespace {

/// Stored arrays of one length.
struct entry_list {
  handle lines, indices, values;

  entry_list taken(const index_expr& at) const {
    const auto take = [&](const handle& x) { return to_fresh_array(pass(gathered(x, at)), x->type); };
    return {take(lines), take(indices), take(values)};
  }

  /// For each entry but the first, whether it lies after the one before it.
  expr<bool> is_increasing() const {
    const index_expr line = as_index(lines), index = as_index(indices);
    const slice later(1, {}), earlier({}, -1);
    return line(later) > line(earlier) || (line(later) == line(earlier) && index(later) > index(earlier));
  }
};

index_expr stable_order(const handle& keys) { return as_index(sorting_order(pass(keys), {}, nullptr)); }

entry_list sorted_and_summed(entry_list entries) {
  if (entries.values->size < 2 || all(entries.is_increasing()).item()) return entries;
  // Two sorts, because one key for both indices could overflow.
  index_expr order = stable_order(entries.indices);
  order = take(order, stable_order(gathered(entries.lines, order)));
  entries = entries.taken(order);

  const device_scope on(*entries.values->place);
  const array<bool> is_first = cupric::concat({ones<bool>(1), entries.is_increasing()});
  const array<std::int64_t> firsts = flatnonzero(is_first);
  if (firsts.size() == is_first.size()) return entries;
  const handle values = entries.values;
  entries = entries.taken(firsts);
  entries.values =
      reduced_by_key(access::pass(cumulative_sum(is_first)), pass(values), values->type, nullptr).second;
  return entries;
}

void check_triplets(const handle& values, const index_expr& rows, const index_expr& columns,
                    const shape& extents) {
  if (values->extents.size() != 1 || rows.shape() != values->extents || columns.shape() != values->extents) {
    throw shape_error(concat("the values, rows and columns have shapes ", values->extents, ", ", rows.shape(),
                             " and ", columns.shape(), "; give three arrays of one axis and one length"));
  }
  const auto outside = first_where(rows < 0 || rows >= extents[0] || columns < 0 || columns >= extents[1]);
  if (!outside) return;
  throw index_error(concat("entry ", *outside, " is at (", rows(*outside).item(), ", ",
                           columns(*outside).item(), "), outside shape ", extents, "; indices count from 0"));
}

void check_offsets(const index_expr& offsets, std::int64_t lines, std::int64_t entries) {
  if (offsets.shape() != shape(lines + 1)) {
    throw shape_error(concat("indptr has shape ", offsets.shape(), ", not (", lines + 1,
                             ",); give the start of each row or column, and the end of the last"));
  }
  if (const std::int64_t first = offsets(0).item(), last = offsets(-1).item();
      first != 0 || last != entries) {
    throw index_error(concat("indptr runs from ", first, " to ", last, "; with ", entries,
                             " indices it must run from 0 to ", entries));
  }
  if (const auto fall = first_where(offsets(slice(1, {})) < offsets(slice({}, -1)))) {
    throw index_error(concat("indptr falls from ", offsets(*fall).item(), " to ", offsets(*fall + 1).item(),
                             " after position ", *fall, "; it must never decrease"));
  }
}

}  // namespace

sparse_matrix assemble(const handle& values, const index_expr& rows, const index_expr& columns,
                       const shape& extents, sparse_kind wanted) {
  const bool by_columns = wanted.format == format::csc;
  entry_list entries =
      sorted_and_summed({to_fresh_array(access::pass(by_columns ? columns : rows), wanted.index_type),
                         to_fresh_array(access::pass(by_columns ? rows : columns), wanted.index_type),
                         scratch_copy(pass(values), wanted.type)});
  check_indexable(extents, entries.values->size, wanted.index_type);
  return sparse_as(
      {make_pattern(extents[by_columns], extents[!by_columns], entries.indices, entries.lines, {}),
       entries.values, by_columns},
      wanted);
}

sparse_matrix filtered(const sparse_matrix& a, expr<bool> keep) {
  const sparse_pattern& old = *a.pattern;
  const handle lines = convert(access::pass(lines_of(old)), index_type_of(a));
  const entry_list kept = entry_list{lines, old.indices, a.values}.taken(flatnonzero(std::move(keep)));
  return {make_pattern(old.line_count, old.line_length, kept.indices, kept.lines, {}), kept.values,
          a.by_columns};
}

}  // namespace cupric::detail::sparse_ops

namespace cupric::detail {

sparse_matrix sparse_from_triplets(const argument& values, const argument& rows, const argument& columns,
                                   const shape& extents, sparse_kind wanted) {
  const composite call("sparse::matrix");
  using namespace sparse_ops;
  check_indexable(extents, 0, wanted.index_type);
  const handle data = graph::as_expression(graph::take_as(values, wanted.type));
  const index_expr row = as_index(rows), column = as_index(columns);
  graph::common_place(data->place, row.device());
  check_triplets(data, row, column, extents);
  return assemble(data, row, column, extents, wanted);
}

sparse_matrix sparse_from_compressed(const argument& values, const argument& indices, const argument& offsets,
                                     const shape& extents, sparse_kind wanted) {
  const composite call("sparse::matrix");
  using namespace sparse_ops;
  check_indexable(extents, 0, wanted.index_type);
  const bool by_columns = wanted.format == format::csc;
  const index_expr index = as_index(indices), starts = as_index(offsets);
  check_offsets(starts, extents[by_columns], index.size());
  const index_expr line = searchsorted(starts, iota(index.size(), index.device()), {.side = side::right}) - 1;
  return sparse_from_triplets(values, access::pass(by_columns ? index : line),
                              access::pass(by_columns ? line : index), extents, wanted);
}

sparse_matrix sparse_from_dense(const argument& x, sparse_kind wanted) {
  const composite call("sparse::matrix");
  using namespace sparse_ops;
  const handle dense = as_stored(x, x.type);
  const shape& extents = dense->extents;
  check_indexable(extents, 0, wanted.index_type);
  const index_expr at = as_index(flat_positions(pass(dense)));
  const handle flat = reshaped(pass(dense), dense->size);
  return assemble(gathered(flat, at), at / extents[1], at % extents[1], extents, wanted);
}

sparse_matrix sparse_eye(const shape& extents, std::int64_t diagonal, sparse_kind wanted) {
  using namespace sparse_ops;
  check_indexable(extents, 0, wanted.index_type);
  diagonal = std::clamp(diagonal, -extents[0], extents[1]);
  const std::int64_t first_row = std::max<std::int64_t>(-diagonal, 0), first_column = first_row + diagonal;
  const std::int64_t count = std::min(extents[0] - first_row, extents[1] - first_column);
  const index_expr along = iota(count, current_device());
  const bool by_columns = wanted.format == format::csc;
  const auto from = [&](std::int64_t first) {
    return to_fresh_array(access::pass(along + first), wanted.index_type);
  };
  return sparse_as(
      {make_pattern(extents[by_columns], extents[!by_columns], from(by_columns ? first_row : first_column),
                    from(by_columns ? first_column : first_row), {}),
       scratch_copy(pass(make_full(wanted.type, count, current_device(), true)), wanted.type), by_columns},
      wanted);
}

}  // namespace cupric::detail
