// Launches device/kernels/sparse/, for matrices on which cuSPARSE's balancing of rows is wasted.
#include "base/text.hpp"
#include "device/kernels/common/geometry.cuh"
#include "device/kernels/gemm/product_layout.cuh"
#include "gpu/codegen/device_type.hpp"
#include "gpu/routines/routines.hpp"

namespace cupric::detail::gpu {
namespace {

jit::program short_rows_program(dtype type, dtype index_type) {
  const std::string name = concat("sparse_matmul_short_rows_", type, '_', index_type);
  return {.name = name,
          .source =
              concat("#include \"device/kernels/sparse/short_rows.cuh\"\n"
                     "using namespace cupric::detail::kernels;\nusing T = ",
                     device_type(type), ";\nusing Index = ", device_type(index_type),
                     ";\nextern \"C\" __global__ void __launch_bounds__(usual_block_size, sizeof(T) + "
                     "sizeof(Index) > 8 ? 4 : 6) ",
                     name,
                     "(const Index* offsets, const Index* columns, const T* values, const T* x, T* y, "
                     "long long rows) {\n  multiply_short_rows(offsets, columns, values, x, y, rows);\n}\n"),
          .starts_early = true};
}

jit::program diagonals_program(dtype type, dtype index_type, std::size_t count) {
  const std::string name = concat("sparse_matmul_", count, "_diagonals_", type, '_', index_type);
  return {.name = name,
          .source = concat("#include \"device/kernels/sparse/diagonals.cuh\"\n"
                           "using namespace cupric::detail::kernels;\n"
                           "extern \"C\" __global__ void __launch_bounds__(diagonal_block_size) ",
                           name, "(const diagonal_layout work) {\n  multiply_diagonals<", count, ", ",
                           device_type(type), ", ", device_type(index_type), ">(work);\n}\n"),
          .starts_early = true};
}

void launch_over_rows(jit::loaded_kernel& kernel, routine_context& on, unsigned threads, void** arguments) {
  const auto blocks = static_cast<unsigned>(divide_up(on.call().output(0).size, threads));
  kernel.launch(on.stream(), {.blocks = {blocks, 1, 1}, .threads = {threads, 1, 1}}, arguments);
}

}  // namespace

kernel_specs kernels_of(const primitives::sparse_short_rows& op, const routine_call& call) {
  const dtype type = call.input(2).type, index_type = call.input(0).type;
  return {{concat(op.name, type, index_type), [=] { return short_rows_program(type, index_type); }}};
}

void run(const primitives::sparse_short_rows& op, routine_context& on) {
  void *offsets = on.input(0), *columns = on.input(1), *values = on.input(2), *x = on.input(3),
       *y = on.output(0);
  std::int64_t rows = on.call().output(0).size;
  void* arguments[] = {&offsets, &columns, &values, &x, &y, &rows};
  launch_over_rows(on.kernel(kernels_of(op, on.call())), on, kernels::usual_block_size, arguments);
}

kernel_specs kernels_of(const primitives::sparse_diagonals& op, const routine_call& call) {
  const dtype type = call.input(2).type, index_type = call.input(0).type;
  const std::size_t count = op.diagonals.size();
  // The second serves a matrix's first products, which a run that collects kernels for shipping skips.
  return {
      {concat(op.name, count, type, index_type), [=] { return diagonals_program(type, index_type, count); }},
      kernels_of(primitives::sparse_short_rows{}, call)[0]};
}

void run(const primitives::sparse_diagonals& op, routine_context& on) {
  kernels::diagonal_layout layout{.offsets = on.input(0),
                                  .masks = static_cast<const unsigned*>(on.input(4)),
                                  .values = on.input(2),
                                  .x = on.input(3),
                                  .y = on.output(0),
                                  .rows = on.call().output(0).size,
                                  .diagonals = {}};
  std::ranges::copy(op.diagonals, layout.diagonals);
  void* arguments[] = {&layout};
  launch_over_rows(on.kernel(kernels_of(op, on.call())), on, kernels::diagonal_block_size, arguments);
}

}  // namespace cupric::detail::gpu
