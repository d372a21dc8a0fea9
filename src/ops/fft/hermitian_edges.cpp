// Launches device/kernels/fft/hermitian_edges.cuh.
#include "base/lock.hpp"
#include "base/text.hpp"
#include "device/kernels/fft/spectrum_layout.cuh"
#include "jit/compile/kernel_family.hpp"
#include "ops/fft/batch.hpp"
#include "ops/libraries/session.hpp"

namespace cupric::detail::vendor {
namespace {

jit::program edges_program(const dtype& precision) {
  const std::string name = concat("hermitian_edges_", precision);
  return {.name = name,
          .source = concat("#include \"device/kernels/fft/hermitian_edges.cuh\"\n"
                           "using namespace cupric::detail::kernels;\nextern \"C\" __global__ void ",
                           name, '(', precision == dtype::float32 ? "float2" : "double2",
                           "* spectrum, const spectrum_layout placed) {\n"
                           "  keep_hermitian_edges(spectrum, placed);\n}\n"),
          .starts_early = true};
}

using edges_kernels = jit::kernel_family<dtype, edges_program>;

}  // namespace

void keep_hermitian_edges(const fft_batch& batch, const handle& spectrum) {
  const library_lock lock;
  // pocketfft ignores the rest by itself.
  if (spectrum->place->is_cpu()) return edges_kernels::verify(batch.precision);
  const shape& points = batch.points;
  kernels::spectrum_layout layout{.lines = spectrum->size / spectrum->extents[-1],
                                  .planes = points.size() > 2 ? points[-3] : 1,
                                  .rows = points.size() > 1 ? points[-2] : 1,
                                  .bins = spectrum->extents[-1]};
  session on(*spectrum->place, nullptr);
  void* bins = on.write(spectrum);
  void* arguments[] = {&bins, &layout};
  // Each thread touches cache lines of its own, so small blocks spread that over the card.
  constexpr unsigned threads = 64;
  const unsigned edges = points[-1] % 2 == 0 ? 2 : 1;
  edges_kernels::on(on.stream().gpu(), batch.precision)
      .launch(on.stream(),
              {.blocks = {static_cast<unsigned>(divide_up(layout.lines, threads)), edges, 1},
               .threads = {threads, 1, 1}},
              arguments);
}

}  // namespace cupric::detail::vendor
