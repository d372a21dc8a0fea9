// Launches device/kernels/sparse/diagonals.cuh, for matrices such as those of finite differences.
#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/indexing.hpp"
#include "cupric/manipulation.hpp"
#include "cupric/sorting.hpp"
#include "device/kernels/gemm/product_layout.cuh"
#include "gpu/codegen/device_type.hpp"
#include "jit/compile/kernel_family.hpp"
#include "ops/sparse/descriptors.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::vendor::sparse {
namespace {

/// Looking for diagonals takes about as long as so many products.
constexpr int products_before_looking = 32;
/// A smaller matrix stays in the cache, columns and all.
constexpr std::int64_t least_entries = 1 << 22;

struct diagonal_form {
  dtype type, index_type;
  std::size_t count;
  friend auto operator<=>(const diagonal_form&, const diagonal_form&) = default;
};

jit::program diagonal_program(const diagonal_form& form) {
  const std::string name =
      concat("sparse_matmul_", form.count, "_diagonals_", form.type, '_', form.index_type);
  return {
      .name = name,
      .source = concat("#include \"device/kernels/sparse/diagonals.cuh\"\n"
                       "using namespace cupric::detail::kernels;\n"
                       "extern \"C\" __global__ void __launch_bounds__(diagonal_block_size) ",
                       name, "(const diagonal_layout work) {\n  multiply_diagonals<", form.count, ", ",
                       gpu::device_type(form.type), ", ", gpu::device_type(form.index_type), ">(work);\n}\n"),
      .starts_early = true};
}

using diagonal_kernels = jit::kernel_family<diagonal_form, diagonal_program>;

diagonal_form form_of(const sparse_matrix& a, const diagonal_masks& found) {
  return {a.values->type, index_type_of(a), found.diagonals.size()};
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

}  // namespace

std::shared_ptr<const diagonal_masks> diagonals_for_product(const sparse_pattern& pattern) {
  if (pattern.indices->size < least_entries) return nullptr;
  // A short run that collects kernels for shipping must meet those of a long one.
  const int due = jit::collects_for_shipping() ? 1 : products_before_looking;
  if (!is_capturing() && ++pattern.vector_products == due) {
    try {
      auto found = find_diagonals(pattern);
      const library_lock lock;
      pattern.diagonals = std::move(found);
    } catch (const out_of_memory&) {
      // The product needs no masks.
    }
  }
  const library_lock lock;
  return pattern.diagonals;
}

void multiply_diagonals(const sparse_matrix& a, const diagonal_masks& found, const handle& x,
                        const handle& y) {
  // The launch names the route.
  session on(place_of(a), nullptr);
  const cusparse::csr_arrays arrays(on, a);
  kernels::diagonal_layout layout{.offsets = arrays.offsets,
                                  .masks = static_cast<const unsigned*>(on.read(found.masks)),
                                  .values = arrays.values,
                                  .x = on.read(x),
                                  .y = on.write(y),
                                  .rows = arrays.rows,
                                  .diagonals = {}};
  std::ranges::copy(found.diagonals, layout.diagonals);
  void* arguments[] = {&layout};
  const auto blocks = static_cast<unsigned>(divide_up(arrays.rows, kernels::diagonal_block_size));
  const library_lock lock;
  diagonal_kernels::on(on.stream().gpu(), form_of(a, found))
      .launch(on.stream(), {.blocks = {blocks, 1, 1}, .threads = {kernels::diagonal_block_size, 1, 1}},
              arguments);
}

void verify_diagonals(const sparse_matrix& a, const diagonal_masks& found) {
  diagonal_kernels::verify(form_of(a, found));
}

}  // namespace cupric::detail::vendor::sparse
