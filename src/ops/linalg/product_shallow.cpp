// Launches device/kernels/gemm/shallow_product.cuh, for sums too short to fill cuBLAS's pipelines.
#include <climits>

#include "base/text.hpp"
#include "device/kernels/gemm/product_layout.cuh"
#include "jit/compile/kernel_family.hpp"
#include "ops/libraries/session.hpp"
#include "ops/linalg/product.hpp"

namespace cupric::detail::vendor::dense {
namespace {

constexpr int most_shallow_depth = 16;
/// A smaller product would never earn back the compiling.
constexpr std::int64_t least_shallow_results = 1 << 20;

jit::program shallow_program(const std::int64_t& depth) {
  const std::string name = concat("matmul_shallow_", depth);
  return {.name = name,
          .source = concat("#include \"device/kernels/gemm/shallow_product.cuh\"\n"
                           "using namespace cupric::detail::kernels;\n"
                           "extern \"C\" __global__ void __launch_bounds__(shallow_tile_rows) ",
                           name, "(const shallow_layout work) {\n  shallow_product<", depth, ">(work);\n}\n"),
          .starts_early = true};
}

using shallow_kernels = jit::kernel_family<std::int64_t, shallow_program>;

std::int64_t shallow_tiles_across(const product& work) {
  return divide_up(work.right.lines, kernels::shallow_tile_columns);
}
std::int64_t shallow_tiles(const product& work) {
  return divide_up(work.left.lines, kernels::shallow_tile_rows) * shallow_tiles_across(work);
}

}  // namespace

bool is_shallow(const product& work) {
  const std::int64_t rows = work.left.lines, columns = work.right.lines;
  return work.type() == dtype::float32 && work.batch.empty() && work.depth <= most_shallow_depth &&
         rows >= kernels::shallow_tile_rows && columns >= kernels::shallow_tile_columns && columns % 4 == 0 &&
         rows * columns >= least_shallow_results && shallow_tiles(work) <= INT_MAX;
}

void multiply_shallow(const product& work, const handle& result) {
  // The launch names the route.
  session on(work.place(), nullptr);
  jit::loaded_kernel& kernel = shallow_kernels::on(on.stream().gpu(), work.depth);
  const auto lent = [&](const factor& x) {
    return kernels::shallow_factor{static_cast<const float*>(on.read(x.array)), x.lines, x.between_lines,
                                   x.along_line};
  };
  kernels::shallow_layout layout{.left = lent(work.left),
                                 .right = lent(work.right),
                                 .result = static_cast<float*>(on.write(result)),
                                 .tiles_across = static_cast<unsigned>(shallow_tiles_across(work))};
  void* arguments[] = {&layout};
  kernel.launch(on.stream(),
                {.blocks = {static_cast<unsigned>(shallow_tiles(work)), 1, 1},
                 .threads = {kernels::shallow_tile_rows, 1, 1}},
                arguments);
}

void verify_shallow(const product& work) { shallow_kernels::verify(work.depth); }

}  // namespace cupric::detail::vendor::dense
