// Factoring and solving with matrices whose rows fit a warp, which costs the libraries more in overhead than
// in arithmetic.
#include <bit>

#include "backend/matrix_batch.hpp"
#include "device/kernels/linalg/small_lu_layout.cuh"
#include "gpu/routines/routines.hpp"

namespace cupric::detail::gpu {
namespace {

static_assert(std::size(kernels::small_lu_batch{}.extents) == max_rank - 2);

kernel_specs small_lu_kernel(const char* name, dtype type, const char* parameters, const char* body) {
  const auto write = [=] {
    return program_of({.name = concat("small_", name, "_", type),
                       .header = "linalg/small_lu.cuh",
                       .definitions = concat("using T = ", device_type(type), ";\n"),
                       .launch_bounds = "small_lu_block_size",
                       .parameters = parameters,
                       .body = body,
                       .dependent_launch = true});
  };
  return {{concat(name, " ", type), write}};
}

/// For so many matrices, or columns, of `rows` each.
launch_shape lanes_for(int rows, std::int64_t count) {
  const unsigned lanes = std::bit_ceil(static_cast<unsigned>(rows)),
                 each = kernels::small_lu_block_size / lanes;
  return {{static_cast<unsigned>(divide_up(count, each)), 1, 1}, {lanes, each, 1}};
}

}  // namespace

kernel_specs kernels_of(const primitives::lu& op, const routine_call& call) {
  if (!op.small) return {};
  return small_lu_kernel(op.name, call.output(0).type, "T* matrices, int* pivots, int n, long long count",
                         "factor_small(matrices, pivots, n, count);");
}

void run_small(const primitives::lu& op, routine_context& on) {
  const matrix_batch a(on.call().output(0));
  launch_shape grid = lanes_for(a.rows, a.count);
  grid.shared_bytes = kernels::small_lu_block_size * a.rows * byte_size(a.type);
  void *matrices = on.output(0), *pivots = on.output(1);
  on.launch(on.kernel(kernels_of(op, on.call())), grid,
            std::array{bytes_in(matrices), bytes_in(pivots), bytes_in(a.rows), bytes_in(a.count)});
}

kernel_specs kernels_of(const primitives::lu_solve& op, const routine_call& call) {
  if (!op.small) return {};
  return small_lu_kernel(
      op.name, call.output(0).type,
      "const T* factors, const int* pivots, T* sides, int n, int columns, long long count, "
      "const small_lu_batch batch",
      "solve_small(factors, pivots, sides, n, columns, count, batch);");
}

void run_small(const primitives::lu_solve& op, routine_context& on) {
  const matrix_batch a(on.call().input(0)), b(on.call().output(0));
  kernels::small_lu_batch batch{{}, {}, b.batch.size()};
  std::ranges::copy(b.batch, batch.extents);
  std::copy_n(a.steps_in(b.batch).begin(), batch.rank, batch.steps);
  const std::int64_t count = b.count * b.columns;
  void *factors = on.input(0), *pivots = on.input(1), *sides = on.output(0);
  on.launch(on.kernel(kernels_of(op, on.call())), lanes_for(b.rows, count),
            std::array{bytes_in(factors), bytes_in(pivots), bytes_in(sides), bytes_in(b.rows),
                       bytes_in(b.columns), bytes_in(count), bytes_in(batch)});
}

}  // namespace cupric::detail::gpu
