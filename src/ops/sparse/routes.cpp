#include "ops/sparse/routes.hpp"

#include "cupric/indexing.hpp"
#include "cupric/manipulation.hpp"
#include "cupric/sorting.hpp"
#include "device/kernels/sparse/diagonal_layout.cuh"
#include "jit/compile/build.hpp"

namespace cupric::detail::routines::sparse {
namespace {

constexpr int longest_short_row = 32;
/// A smaller product would never earn back the compiling.
constexpr std::int64_t least_rows = 1 << 16;
/// Looking for diagonals takes about as long as so many products.
constexpr int products_before_looking = 32;
/// A smaller matrix stays in the cache, columns and all.
constexpr std::int64_t least_entries = 1 << 22;

/// The first time, it waits for the device, or in a capture says no.
bool has_many_short_rows(const sparse_matrix& a) {
  const sparse_pattern& pattern = *a.pattern;
  if (a.by_columns || is_complex(a.values->type) || pattern.line_count < least_rows) return false;
  if (pattern.longest_line < 0 && !is_capturing()) {
    const positions offsets = widened(offsets_of(pattern));
    pattern.longest_line = max(offsets(slice(1, {})) - offsets(slice({}, -1))).item();
  }
  return pattern.longest_line >= 0 && pattern.longest_line <= longest_short_row;
}

/// Null if there are too many.
std::shared_ptr<const diagonal_masks> find_diagonals(const sparse_pattern& pattern) {
  const device_scope on(*pattern.indices->place);
  const positions offsets = widened(offsets_of(pattern));
  const positions row = counting(pattern.line_count, offsets.device());
  // Each row, as long as the longest, and its entries' diagonals counted from the lowest possible.
  const positions entry =
      expand_dims(offsets(slice({}, -1)), 1) + counting(pattern.longest_line, row.device());
  const expr<bool> exists = entry < expand_dims(offsets(slice(1, {})), 1);
  const std::int64_t nowhere = pattern.line_count + pattern.line_length;
  const positions column = widened(gathered(pattern.indices, where(exists, entry, 0)));
  const positions diagonal = where(exists, column + pattern.line_count - expand_dims(row, 1), nowhere);

  const array<bool> is_used = zeros<bool>(nowhere + 1);
  is_used[diagonal] = true;
  const array<std::int64_t> used = flatnonzero(is_used(slice(nowhere)));
  if (used.size() > kernels::most_diagonals) return nullptr;
  const auto bits = where(exists, 1U << astype<unsigned>(searchsorted(used, diagonal)), 0U);
  return std::make_shared<diagonal_masks>(
      diagonal_masks{(used - pattern.line_count).to_vector(),
                     to_fresh_array(access::pass(sum<unsigned>(bits, {.axis = 1})), dtype::uint32)});
}

/// Counts a product. After enough of them it looks for diagonals, which waits for the device.
std::shared_ptr<const diagonal_masks> diagonals_for_product(const sparse_pattern& pattern) {
  if (pattern.indices->size < least_entries) return nullptr;
  // A short run that collects kernels for shipping must meet those of a long one.
  const int due = jit::collects_for_shipping() ? 1 : products_before_looking;
  if (!is_capturing() && ++pattern.vector_products == due) {
    try {
      auto found = find_diagonals(pattern);
      const std::lock_guard lock(pattern.caches_in_use);
      pattern.diagonals = std::move(found);
    } catch (const out_of_memory&) {
      // The product needs no masks.
    }
  }
  const std::lock_guard lock(pattern.caches_in_use);
  return pattern.diagonals;
}

}  // namespace

handle multiply_dense(const sparse_matrix& a, const handle& x, const shape& extents) {
  const sparse_pattern& pattern = *a.pattern;
  const handle offsets = offsets_of(pattern);
  const std::initializer_list<handle> inputs{offsets, pattern.indices, a.values, x};
  handle y;
  if (x->size == x->extents[0] && has_many_short_rows(a)) {
    // Without the kernel there is nothing to look for, unless this run collects kernels.
    const bool may_look =
        exec::supports(primitives::sparse_short_rows{}, place_of(a), inputs) || jit::verifying_compiler();
    const auto found = may_look ? diagonals_for_product(pattern) : nullptr;
    y = found ? exec::try_routine(primitives::sparse_diagonals{{}, found->diagonals},
                                  {offsets, pattern.indices, a.values, x, found->masks}, x->type, extents)
              : exec::try_routine(primitives::sparse_short_rows{}, inputs, x->type, extents);
  }
  if (y.get()) return y;
  return exec::try_routine(
      primitives::sparse_matmul{pattern.line_length, a.by_columns, pattern.plans[a.by_columns]}, inputs,
      x->type, extents);
}

std::optional<sparse_matrix> combined(const primitive& op, const sparse_matrix& a, const sparse_matrix& b,
                                      std::int64_t line_length) {
  std::array<handle, 3> c;
  exec::run_routine(op,
                    {offsets_of(*a.pattern), a.pattern->indices, a.values, offsets_of(*b.pattern),
                     b.pattern->indices, b.values},
                    c);
  if (!c[2].get()) return std::nullopt;
  return sparse_matrix{make_pattern(a.pattern->line_count, line_length, c[1], {}, c[0]), c[2], a.by_columns};
}

}  // namespace cupric::detail::routines::sparse
