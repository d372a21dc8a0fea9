// Launches device/kernels/gemm/tiled_product.cuh.
#include "base/text.hpp"
#include "device/kernels/gemm/product_layout.cuh"
#include "gpu/codegen/device_type.hpp"
#include "gpu/routines/routines.hpp"

namespace cupric::detail::gpu {
namespace {

struct tiling {
  dtype type;
  int side;
};

std::int64_t tile_count(const gemm_layout& work, int side) {
  return work.count * divide_up(work.left.lines, side) * divide_up(work.right.lines, side);
}

tiling tiling_for(const gemm_layout& work) {
  const int size = byte_size(work.type);
  // Large tiles need small sums to fit the registers, and must be enough to fill the GPU.
  const bool large =
      size <= 4 && std::min(work.left.lines, work.right.lines) > 64 && tile_count(work, 128) >= 128;
  // Wrapping arithmetic is the same for both signs.
  return {is_integer(work.type) ? find_dtype(kind::unsigned_integer, size) : work.type, large ? 128 : 64};
}

jit::program program_for(const tiling& form) {
  const dtype sum = is_floating(form.type) ? arithmetic_type(form.type) : promote(form.type, dtype::uint32);
  const std::string name = concat("matmul_tiled_", form.type, '_', form.side);
  return {.name = name,
          .source = concat("#include \"device/kernels/gemm/tiled_product.cuh\"\n"
                           "using namespace cupric::detail::kernels;\n"
                           "extern \"C\" __global__ void __launch_bounds__(product_block_size, 2) ",
                           name, "(const product_layout work) {\n  tiled_product<", device_type(form.type),
                           ", ", device_type(sum), ", ", form.side, ">(work);\n}\n"),
          .contract = true};
}

kernels::factor_layout layout_of(const factor& x, const void* first) {
  kernels::factor_layout layout{first, x.between_lines, x.along_line, {}};
  std::copy_n(x.batch_strides.begin(), kernels::most_batch_axes, layout.batch_strides);
  return layout;
}

}  // namespace

kernel_specs kernels_of(const primitives::matmul_tiled& op, const routine_call& /*call*/) {
  const tiling form = tiling_for(op.work);
  return {{concat(op.name, form.type, form.side), [form] { return program_for(form); }}};
}

void run(const primitives::matmul_tiled& op, routine_context& on) {
  constexpr std::int64_t most_blocks = INT32_MAX;
  const gemm_layout& work = op.work;
  const tiling form = tiling_for(work);
  jit::loaded_kernel& kernel = on.kernel(kernels_of(op, on.call()));
  kernels::product_layout layout{layout_of(work.left, on.input(0)),
                                 layout_of(work.right, on.input(1)),
                                 on.output(0),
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

}  // namespace cupric::detail::gpu
