#include "ops/sparse/pattern.hpp"

#include <climits>

#include "base/text.hpp"
#include "cupric/indexing.hpp"
#include "cupric/sorting.hpp"
#include "ops/building.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::routines::sparse {

positions widened(const argument& indices) { return access::make<positions>(convert(indices, dtype::int64)); }

positions counting(std::int64_t count, device place) {
  return access::make<positions>(build::spread(build::positions(count), count, place));
}

std::optional<std::int64_t> first_where(expr<bool> condition) {
  const std::int64_t count = condition.size();
  if (count == 0) return std::nullopt;
  const device place = condition.device();
  const std::int64_t first = min(where(std::move(condition), counting(count, place), count)).item();
  return first < count ? std::optional(first) : std::nullopt;
}

handle gathered(const handle& x, const positions& at) {
  return selected_on_axis(pass(x), access::pass(at), 0);
}

handle selected(const handle& x, const positions& at) { return selection_of(pass(x), {as_index_part(at)}); }

void check_one_device(device a, device b) { graph::common_place(a, b); }

handle offsets_of(const sparse_pattern& pattern) {
  if (const std::lock_guard lock(pattern.caches_in_use); pattern.offsets.get()) return pattern.offsets;
  const dtype type = pattern.lines->type;
  const positions every_line = counting(pattern.line_count + 1, *pattern.lines->place);
  handle offsets = to_fresh_array(
      pass(insertion_points(pass(pattern.lines), pass(convert(access::pass(every_line), type)), side::left)),
      type);
  // Within a capture they are not computed until the graph runs.
  if (is_capturing()) return offsets;
  const std::lock_guard lock(pattern.caches_in_use);
  return pattern.offsets.get() ? pattern.offsets : pattern.offsets = offsets;
}

positions lines_of(const sparse_pattern& pattern) {
  if (pattern.lines.get()) return widened(pattern.lines);
  const handle offsets = offsets_of(pattern);
  const positions every_entry = counting(pattern.indices->size, *offsets->place);
  return widened(insertion_points(pass(offsets), pass(convert(access::pass(every_entry), offsets->type)),
                                  side::right)) -
         1;
}

positions rows_of(const sparse_matrix& a) {
  return a.by_columns ? widened(a.pattern->indices) : lines_of(*a.pattern);
}
positions columns_of(const sparse_matrix& a) { return rows_of(transposed(a)); }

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

}  // namespace cupric::detail::routines::sparse
