// Launches device/kernels/gemm/shallow_product.cuh, for sums too short to fill cuBLAS's pipelines.
#include <climits>

#include "base/text.hpp"
#include "device/kernels/gemm/product_layout.cuh"
#include "gpu/routines/matmul_shapes.hpp"
#include "gpu/routines/routines.hpp"

namespace cupric::detail::gpu {
namespace {

constexpr int most_shallow_depth = 16;
/// A smaller product would never earn back the compiling.
constexpr std::int64_t least_shallow_results = 1 << 20;

jit::program shallow_program(std::int64_t depth) {
  const std::string name = concat("matmul_small_k_", depth);
  return {.name = name,
          .source = concat("#include \"device/kernels/gemm/shallow_product.cuh\"\n"
                           "using namespace cupric::detail::kernels;\n"
                           "extern \"C\" __global__ void __launch_bounds__(shallow_tile_rows) ",
                           name, "(const shallow_layout work) {\n  shallow_product<", depth, ">(work);\n}\n"),
          .starts_early = true};
}

std::int64_t shallow_tiles_across(const gemm_layout& work) {
  return divide_up(work.right.lines, kernels::shallow_tile_columns);
}
std::int64_t shallow_tiles(const gemm_layout& work) {
  return divide_up(work.left.lines, kernels::shallow_tile_rows) * shallow_tiles_across(work);
}

}  // namespace

bool suits_small_k(const gemm_layout& work) {
  const std::int64_t rows = work.left.lines, columns = work.right.lines;
  return work.type == dtype::float32 && work.batch.empty() && work.depth <= most_shallow_depth &&
         rows >= kernels::shallow_tile_rows && columns >= kernels::shallow_tile_columns && columns % 4 == 0 &&
         rows * columns >= least_shallow_results && shallow_tiles(work) <= INT_MAX;
}

kernel_specs kernels_of(const primitives::matmul_small_k& op, const routine_call& /*call*/) {
  return {{concat(op.name, op.work.depth), [depth = op.work.depth] { return shallow_program(depth); }}};
}

void run(const primitives::matmul_small_k& op, routine_context& on) {
  const gemm_layout& work = op.work;
  jit::loaded_kernel& kernel = on.kernel(kernels_of(op, on.call()));
  const auto factor_at = [&](const factor& x, int position) {
    return kernels::shallow_factor{static_cast<const float*>(on.input(position)), x.lines, x.between_lines,
                                   x.along_line};
  };
  kernels::shallow_layout layout{.left = factor_at(work.left, 0),
                                 .right = factor_at(work.right, 1),
                                 .result = static_cast<float*>(on.output(0)),
                                 .tiles_across = static_cast<unsigned>(shallow_tiles_across(work))};
  void* arguments[] = {&layout};
  kernel.launch(on.stream(),
                {.blocks = {static_cast<unsigned>(shallow_tiles(work)), 1, 1},
                 .threads = {kernels::shallow_tile_rows, 1, 1}},
                arguments);
}

}  // namespace cupric::detail::gpu
