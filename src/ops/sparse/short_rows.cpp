// Launches device/kernels/sparse/short_rows.cuh, for matrices on which cuSPARSE's balancing of rows is
// wasted.
#include "base/lock.hpp"
#include "base/text.hpp"
#include "device/kernels/common/geometry.cuh"
#include "gpu/codegen/device_type.hpp"
#include "jit/compile/kernel_family.hpp"
#include "ops/sparse/descriptors.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::vendor::sparse {
namespace {

constexpr int longest_short_row = 32;
/// A smaller product would never earn back the compiling.
constexpr std::int64_t least_rows = 1 << 16;

using value_and_index = std::pair<dtype, dtype>;

jit::program short_rows_program(const value_and_index& types) {
  const auto [type, index_type] = types;
  const std::string name = concat("sparse_matmul_short_rows_", type, '_', index_type);
  return {.name = name,
          .source =
              concat("#include \"device/kernels/sparse/short_rows.cuh\"\n"
                     "using namespace cupric::detail::kernels;\nusing T = ",
                     gpu::device_type(type), ";\nusing Index = ", gpu::device_type(index_type),
                     ";\nextern \"C\" __global__ void __launch_bounds__(usual_block_size, sizeof(T) + "
                     "sizeof(Index) > 8 ? 4 : 6) ",
                     name,
                     "(const Index* offsets, const Index* columns, const T* values, const T* x, T* y, "
                     "long long rows) {\n  multiply_short_rows(offsets, columns, values, x, y, rows);\n}\n"),
          .starts_early = true};
}

using short_rows_kernels = jit::kernel_family<value_and_index, short_rows_program>;

jit::loaded_kernel& short_rows_kernel_for(const sparse_matrix& a) {
  const library_lock lock;
  return short_rows_kernels::on(gpu_context::of(place_of(a)), {a.values->type, index_type_of(a)});
}

}  // namespace

bool has_many_short_rows(const sparse_matrix& a) {
  const sparse_pattern& pattern = *a.pattern;
  if (a.by_columns || is_complex(a.values->type) || pattern.line_count < least_rows) return false;
  if (pattern.longest_line < 0 && !is_capturing()) {
    const positions offsets = widened(offsets_of(pattern));
    pattern.longest_line = max(offsets(slice(1, {})) - offsets(slice({}, -1))).item();
  }
  return pattern.longest_line >= 0 && pattern.longest_line <= longest_short_row;
}

void multiply_short_rows(const sparse_matrix& a, const handle& x, const handle& y) {
  // First, so that a run that collects kernels meets this one too.
  jit::loaded_kernel& kernel = short_rows_kernel_for(a);
  if (const auto found = diagonals_for_product(*a.pattern)) return multiply_diagonals(a, *found, x, y);
  // The launch names the route.
  session on(place_of(a), nullptr);
  cusparse::csr_arrays arrays(on, a);
  const void *input = on.read(x), *output = on.write(y);
  void* arguments[] = {&arrays.offsets, &arrays.indices, &arrays.values, &input, &output, &arrays.rows};
  const auto blocks = static_cast<unsigned>(divide_up(arrays.rows, kernels::usual_block_size));
  const library_lock lock;
  kernel.launch(on.stream(), {.blocks = {blocks, 1, 1}, .threads = {kernels::usual_block_size, 1, 1}},
                arguments);
}

void verify_short_rows(const sparse_matrix& a) {
  const library_lock lock;
  if (jit::verifying_compiler() == nullptr || !has_many_short_rows(a)) return;
  if (const auto found = diagonals_for_product(*a.pattern)) verify_diagonals(a, *found);
  short_rows_kernels::verify({a.values->type, index_type_of(a)});
}

}  // namespace cupric::detail::vendor::sparse
