// A large float matrix times a few lines, for shapes that would leave most of cuBLAS's tiles empty.
#include "base/text.hpp"
#include "device/kernels/gemm/product_layout.cuh"
#include "gpu/routines/matmul_shapes.hpp"
#include "gpu/routines/prologue.hpp"
#include "gpu/routines/routines.hpp"

namespace cupric::detail::gpu {
namespace {

constexpr int most_thin_lines = 16;
/// A smaller product would never earn back the compiling.
constexpr std::int64_t least_wide_size = 1 << 20;

jit::program skinny_program(const primitives::matmul_skinny& form, std::int64_t few_lines) {
  const char* precision = form.tf32 ? "_tf32" : "";
  const std::string name =
      concat("matmul_skinny_", few_lines, form.along_lines ? "_along" : "_across", precision);
  return {
      .name = name,
      .source = concat(
          "#include \"device/kernels/thin_product", precision, ".cuh\"\n", form.large->source(),
          "using namespace cupric::detail::kernels;\n"
          "extern \"C\" __global__ void __launch_bounds__(thin_block_size, 1) ",
          name,
          "(\n    const addressing<form> memory, const form::constants constants, const thin_layout work) {\n"
          "  thin_product",
          precision, '<', few_lines, ", ", form.along_lines, ">(feed<form>{memory, constants}, work);\n}\n"),
      .starts_early = true};
}

std::int64_t few_lines_of(const primitives::matmul_skinny& op, const routine_call& call) {
  return call.input(0).extents[op.left_is_large ? 1 : 0];
}

}  // namespace

bool suits_skinny(dtype type, std::int64_t rows, std::int64_t depth, std::int64_t columns, bool tf32) {
  const auto [few, lines] = std::minmax(rows, columns);
  if (type != dtype::float32 || few < 2 || few > most_thin_lines || lines < kernels::thin_block_lines ||
      depth < 2 * kernels::thin_slab_depth || lines * depth < least_wide_size) {
    return false;
  }
  // cuBLAS does the arithmetic faster, once it has enough of it, in enough tiles.
  return few <= 4 || lines <= 256 || lines * depth <= (tf32 ? 3 << 24 : 1 << 27) / few;
}

kernel_specs kernels_of(const primitives::matmul_skinny& op, const routine_call& call) {
  const std::int64_t few_lines = few_lines_of(op, call);
  return {{concat(op.name, few_lines, ' ', int{op.along_lines}, int{op.tf32}, op.large->key()),
           [&op, few_lines] { return skinny_program(op, few_lines); }}};
}

void run(const primitives::matmul_skinny& op, routine_context& on) {
  const node& few = on.call().input(0);
  const std::int64_t few_lines = few_lines_of(op, on.call()), depth = few.size / few_lines;
  const gpu_context& gpu = on.stream().gpu();
  jit::loaded_kernel& kernel = on.kernel(kernels_of(op, on.call()));
  const std::int64_t groups = divide_up(op.lines, kernels::thin_block_lines);
  const std::int64_t splits =
      std::clamp<std::int64_t>(gpu.multiprocessors() / groups, 1, divide_up(depth, kernels::thin_slab_depth));
  const std::int64_t partials = splits > 1 ? groups * splits * kernels::thin_block_lines * few_lines : 0;
  const stream_order_lock lock;
  kernels::thin_layout layout{.thin = static_cast<const float*>(on.input(0)),
                              .result = static_cast<float*>(on.output(0)),
                              .partials = static_cast<float*>(on.workspace(partials * sizeof(float))),
                              .arrivals = on.stream().arrival_counters(),
                              .lines = op.lines,
                              .depth = depth,
                              .thin_between = few.layout().strides[op.left_is_large ? 1 : 0],
                              .thin_along = few.layout().strides[op.left_is_large ? 0 : 1],
                              .result_per_wide = op.left_is_large ? few_lines : 1,
                              .result_per_thin = op.left_is_large ? 1 : op.lines,
                              .splits = static_cast<int>(splits)};
  kernel_arguments of_wide = op.large->arguments(on);
  void* arguments[] = {of_wide.pointers()[0], of_wide.pointers()[1], &layout};
  kernel.launch(
      on.stream(),
      {.blocks = {static_cast<unsigned>(groups * splits), 1, 1}, .threads = {kernels::thin_block_size, 1, 1}},
      arguments);
}

}  // namespace cupric::detail::gpu
