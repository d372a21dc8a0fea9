// Launches device/kernels/gemm/tiled_product.cuh.
#include "base/text.hpp"
#include "device/kernels/gemm/product_layout.cuh"
#include "gpu/codegen/device_type.hpp"
#include "jit/compile/kernel_family.hpp"
#include "ops/libraries/session.hpp"
#include "ops/linalg/product.hpp"

namespace cupric::detail::vendor::dense {
namespace {

struct tiling {
  dtype type;
  int side;

  friend auto operator<=>(const tiling&, const tiling&) = default;
};

std::int64_t tile_count(const product& work, int side) {
  return work.count * divide_up(work.left.lines, side) * divide_up(work.right.lines, side);
}

tiling tiling_for(const product& work) {
  const int size = byte_size(work.type());
  // Large tiles need small sums to fit the registers, and must be enough to fill the GPU.
  const bool large =
      size <= 4 && std::min(work.left.lines, work.right.lines) > 64 && tile_count(work, 128) >= 128;
  // Wrapping arithmetic is the same for both signs.
  return {is_integer(work.type()) ? find_dtype(kind::unsigned_integer, size) : work.type(), large ? 128 : 64};
}

jit::program program_for(const tiling& form) {
  const dtype sum = is_floating(form.type) ? arithmetic_type(form.type) : promote(form.type, dtype::uint32);
  const std::string name = concat("matmul_tiles_", form.type, '_', form.side);
  return {
      .name = name,
      .source = concat("#include \"device/kernels/gemm/tiled_product.cuh\"\n"
                       "using namespace cupric::detail::kernels;\n"
                       "extern \"C\" __global__ void __launch_bounds__(product_block_size, 2) ",
                       name, "(const product_layout work) {\n  tiled_product<", gpu::device_type(form.type),
                       ", ", gpu::device_type(sum), ", ", form.side, ">(work);\n}\n"),
      .contract = true};
}

using tiled_kernels = jit::kernel_family<tiling, program_for>;

kernels::factor_layout layout_of(const factor& x, session& on) {
  kernels::factor_layout layout{on.read(x.array), x.between_lines, x.along_line, {}};
  std::copy_n(x.batch_strides.begin(), kernels::most_batch_axes, layout.batch_strides);
  return layout;
}

}  // namespace

void multiply_in_tiles(const product& work, const handle& result) {
  constexpr std::int64_t most_blocks = INT32_MAX;
  const tiling form = tiling_for(work);
  // The launch names the route.
  session on(work.place(), nullptr);
  jit::loaded_kernel& kernel = tiled_kernels::on(on.stream().gpu(), form);
  kernels::product_layout layout{layout_of(work.left, on),
                                 layout_of(work.right, on),
                                 on.write(result),
                                 work.left.lines,
                                 work.right.lines,
                                 work.depth,
                                 {},
                                 work.batch.size(),
                                 0};
  std::copy(work.batch.begin(), work.batch.end(), layout.batch_extents);
  void* arguments[] = {&layout};
  for (const std::int64_t tiles = tile_count(work, form.side); layout.first_tile < tiles;
       layout.first_tile += most_blocks) {
    const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(tiles - layout.first_tile, most_blocks));
    kernel.launch(on.stream(), {.blocks = {blocks, 1, 1}, .threads = {kernels::product_block_size, 1, 1}},
                  arguments);
  }
}

void verify_tiles(const product& work) { tiled_kernels::verify(tiling_for(work)); }

}  // namespace cupric::detail::vendor::dense
