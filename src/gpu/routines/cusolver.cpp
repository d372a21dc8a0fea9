// Factorisations and solves: large matrices one at a time by cuSOLVER, and many small ones in batches.
#include <tuple>

#include "backend/matrix_batch.hpp"
#include "expr/graph/graph.hpp"
#include "expr/plan/plan.hpp"
#include "gpu/backend.hpp"
#include "gpu/routines/routines.hpp"
#include "libs/cusolver.hpp"

namespace cupric::detail::gpu {
namespace {

using namespace libs::cusolver;
using libs::data_type;
using libs::for_type;
namespace cublas = libs::cublas;

int vector_mode(bool wanted) { return wanted ? with_vectors : without_vectors; }

/// Made once, and only ever read.
template <const auto& Create>
void* default_options() {
  static void* const options = [] {
    void* made = nullptr;
    Create(&made);
    return made;
  }();
  return options;
}

/// For batched routines: a pointer for each entry of a batch, to one of an array's `count` parts.
void** pointer_array(routine_context& on, const node& array, std::int64_t count, const shape& batch,
                     const axis_values& steps) {
  const auto number = [](std::int64_t value) { return graph::constant(value, dtype::int64); };
  const handle offsets =
      graph::apply(operation::multiply, graph::iota(batch, {steps}), number(bytes_of(array) / count));
  const handle addresses =
      graph::apply(operation::add, offsets, number(reinterpret_cast<std::intptr_t>(array.first_element())));
  const handle table = graph::allocate(dtype::int64, batch, on.call().place);
  const std::array goals{goal{addresses.get(), table.get()}};
  const pinned_graph graph(goals);
  launch_step(plan(graph, on.call().place).steps[0], {});
  return static_cast<void**>(on.scratch(table));
}

void** pointer_array(routine_context& on, const matrix_batch& x, const shape& wider) {
  return pointer_array(on, x.array, x.count, wider, x.steps_in(wider));
}

/// Calls `run(first, count)` for chunks of the batch, short enough for any batched routine's grid.
void in_chunks(const matrix_batch& x, auto run, std::int64_t longest = 1 << 15) {
  for (std::int64_t first = 0; first < x.count; first += longest)
    run(first, static_cast<int>(std::min(longest, x.count - first)));
}

/// Calls of cuSOLVER's 64-bit interface on the matrices of one batch, whose arguments come in tuples.
class cusolver_64_calls {
 public:
  cusolver_64_calls(routine_context& on, const matrix_batch& batch) : on_(on), batch_(batch) {}

  void* output(int position, std::int64_t entry) const {
    return batch_.part(on_.call().output(position), entry);
  }
  auto typed(int position, std::int64_t entry) const {
    return std::tuple(data_type(on_.call().output(position).type), output(position, entry));
  }
  auto matrix(int position, std::int64_t entry) const {
    return std::tuple_cat(typed(position, entry),
                          std::tuple(std::max<std::int64_t>(on_.call().output(position).extents[-1], 1)));
  }

  void call(const auto& function, const auto&... arguments) {
    std::apply(function, std::tuple_cat(std::tuple(on_.cusolver(), default_options<cusolverDnCreateParams>()),
                                        arguments...));
  }

  /// Asks a function for the sizes of its two workspaces, and gives them as arguments.
  auto workspaces(const auto& sizes, const auto& arguments, auto... last) {
    std::size_t on_device = 0, on_host = 0;
    call(sizes, arguments, std::tuple(data_type(batch_.type), &on_device, &on_host, last...));
    host_workspace_.resize(on_host);
    return std::tuple(data_type(batch_.type), on_.workspace(on_device), on_device,
                      static_cast<void*>(host_workspace_.data()), on_host);
  }

  /// Runs it on each matrix in turn, with `arguments(entry)`.
  void for_each(const auto& sizes, const auto& function, void* statuses, auto arguments) {
    const auto memory = workspaces(sizes, arguments(0));
    for (std::int64_t entry = 0; entry < batch_.count; ++entry)
      call(function, arguments(entry), memory, std::tuple(static_cast<int*>(statuses) + entry));
  }

 private:
  routine_context& on_;
  const matrix_batch& batch_;
  std::vector<std::byte> host_workspace_;
};

int* unread_statuses(routine_context& on, const matrix_batch& x) {
  return static_cast<int*>(on.workspace(x.count * sizeof(int)));
}

}  // namespace

void run(const primitives::lu& op, routine_context& on) {
  if (op.small) return run_small(op, on);
  const matrix_batch a(on.call().output(0));
  cusolver_64_calls solver(on, a);
  int* const statuses = unread_statuses(on, a);
  if (op.batched) {
    void** const each = pointer_array(on, a, a.batch);
    return in_chunks(a, [&](std::int64_t first, int count) {
      CUPRIC_FOR_TYPE(a.type, cublas::cublas, getrfBatched)
      (on.cublas(), a.rows, each + first, a.rows, solver.output(1, first), statuses + first, count);
    });
  }
  const std::tuple sides(a.rows, a.columns);
  const auto memory =
      solver.workspaces(cusolverDnXgetrf_bufferSize, std::tuple_cat(sides, solver.matrix(0, 0)));
  for (std::int64_t entry = 0; entry < a.count; ++entry)
    solver.call(cusolverDnXgetrf, sides, solver.matrix(0, entry), std::tuple(solver.output(1, entry)), memory,
                std::tuple(statuses + entry));
}

void run(const primitives::lu_solve& op, routine_context& on) {
  if (op.small) return run_small(op, on);
  const matrix_batch a(on.call().input(0)), b(on.call().output(0));
  const node& pivots = on.call().input(1);
  const int n = b.rows;
  if (op.batched) {
    void **const each_a = pointer_array(on, a, b.batch), **const each_b = pointer_array(on, b, b.batch);
    return in_chunks(b, [&](std::int64_t first, int count) {
      int unused = 0;
      CUPRIC_FOR_TYPE(a.type, cublas::cublas, getrsBatched)
      (on.cublas(), cublas::op_n, n, b.columns, each_a + first, n, b.part(pivots, first), each_b + first, n,
       &unused, count);
    });
  }
  cusolver_64_calls solver(on, b);
  void* const status = on.workspace(sizeof(int));
  for (std::int64_t entry = 0; entry < b.count; ++entry) {
    solver.call(cusolverDnXgetrs,
                std::tuple(cublas::op_n, n, b.columns, data_type(a.type), a.serving(b.batch, entry), n,
                           b.part(pivots, entry)),
                solver.matrix(0, entry), std::tuple(status));
  }
}

void run(const primitives::solve_triangular& op, routine_context& on) {
  constexpr int transpositions[] = {cublas::op_n, cublas::op_t, cublas::op_c};
  const matrix_batch a(on.call().input(0)), b(on.call().output(0));
  void* const native = on.cublas();
  const auto solve = [&](const auto& function, void* from, void* into, auto... count) {
    function(native, cublas::side_left, op.lower ? cublas::lower : cublas::upper,
             transpositions[static_cast<int>(op.read)],
             op.unit_diagonal ? cublas::unit_diagonal : cublas::non_unit_diagonal, b.rows, b.columns,
             blas_scale(a.type, true), from, b.rows, into, b.rows, count...);
  };
  if (op.batched) {
    void **const each_a = pointer_array(on, a, b.batch), **const each_b = pointer_array(on, b, b.batch);
    return in_chunks(b, [&](std::int64_t first, int count) {
      solve(CUPRIC_FOR_TYPE(a.type, cublas::cublas, trsmBatched), each_a + first, each_b + first, count);
    });
  }
  for (std::int64_t entry = 0; entry < b.count; ++entry)
    solve(CUPRIC_FOR_TYPE(a.type, cublas::cublas, trsm_v2_64), a.serving(b.batch, entry), b[entry]);
}

void run(const primitives::cholesky& op, routine_context& on) {
  const matrix_batch a(on.call().output(0));
  cusolver_64_calls solver(on, a);
  if (op.batched) {
    void** const each = pointer_array(on, a, a.batch);
    return in_chunks(a, [&](std::int64_t first, int count) {
      CUPRIC_FOR_TYPE(a.type, cusolverDn, potrfBatched)
      (on.cusolver(), cublas::lower, a.rows, each + first, a.rows, solver.output(1, first), count);
    });
  }
  solver.for_each(cusolverDnXpotrf_bufferSize, cusolverDnXpotrf, on.output(1), [&](std::int64_t entry) {
    return std::tuple_cat(std::tuple(cublas::lower, a.rows), solver.matrix(0, entry));
  });
}

void run(const primitives::qr& op, routine_context& on) {
  const matrix_batch a(on.call().output(0));
  if (op.batched) {
    void** const each = pointer_array(on, a, a.batch);
    void** const each_scale = pointer_array(on, on.call().output(1), a.count, a.batch, a.steps_in(a.batch));
    return in_chunks(a, [&](std::int64_t first, int count) {
      int unused = 0;
      CUPRIC_FOR_TYPE(a.type, cublas::cublas, geqrfBatched)
      (on.cublas(), a.rows, a.columns, each + first, a.rows, each_scale + first, &unused, count);
    });
  }
  cusolver_64_calls solver(on, a);
  solver.for_each(
      cusolverDnXgeqrf_bufferSize, cusolverDnXgeqrf, unread_statuses(on, a), [&](std::int64_t entry) {
        return std::tuple_cat(std::tuple(a.rows, a.columns), solver.matrix(0, entry), solver.typed(1, entry));
      });
}

bool supports(const primitives::form_q& op, const routine_call& /*call*/) { return !op.batched; }

void run(const primitives::form_q& /*op*/, routine_context& on) {
  const matrix_batch q(on.call().output(0));
  const node& scales = on.call().input(0);
  size_for("cuSOLVER's orgqr, for the elements of Q,", std::int64_t{q.rows} * q.columns);
  const auto call = [&](const auto& function, std::int64_t entry, auto... rest) {
    function(on.cusolver(), q.rows, q.columns, static_cast<int>(scales.extents[-1]), q[entry], q.rows,
             q.part(scales, entry), rest...);
  };
  int size = 0;
  call(for_type(q.type, cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
                cusolverDnZungqr_bufferSize),
       0, &size);
  void* const work = on.workspace(std::int64_t{size} * byte_size(q.type));
  void* const status = on.workspace(sizeof(int));
  for (std::int64_t entry = 0; entry < q.count; ++entry)
    call(for_type(q.type, cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr), entry,
         work, size, status);
}

void run(const primitives::svd& op, routine_context& on) {
  const matrix_batch a(on.call().output(0));
  const signed char job = "NSA"[static_cast<int>(op.wanted)];
  cusolver_64_calls solver(on, a);
  solver.for_each(cusolverDnXgesvd_bufferSize, cusolverDnXgesvd, on.output(4), [&](std::int64_t entry) {
    return std::tuple_cat(std::tuple(job, job, a.rows, a.columns), solver.matrix(0, entry),
                          solver.typed(1, entry), solver.matrix(2, entry), solver.matrix(3, entry));
  });
}

void run(const primitives::svd_jacobi& op, routine_context& on) {
  void* const options = default_options<cusolverDnCreateGesvdjInfo>();
  const matrix_batch a(on.call().output(0));
  int size = 0;
  void* work = nullptr;
  in_chunks(a, [&](std::int64_t first, int count) {
    const auto output = [&](int position) { return a.part(on.call().output(position), first); };
    const auto call = [&](const auto& function, auto... rest) {
      function(on.cusolver(), vector_mode(op.with_vectors), a.rows, a.columns, a[first], a.rows, output(1),
               output(2), a.rows, output(3), a.columns, rest..., options, count);
    };
    if (first == 0) {
      call(CUPRIC_FOR_TYPE(a.type, cusolverDn, gesvdjBatched_bufferSize), &size);
      work = on.workspace(std::int64_t{size} * byte_size(a.type));
    }
    call(CUPRIC_FOR_TYPE(a.type, cusolverDn, gesvdjBatched), work, size, output(4));
  });
}

void run(const primitives::eigh& op, routine_context& on) {
  const matrix_batch a(on.call().output(0));
  cusolver_64_calls solver(on, a);
  const auto arguments = [&](std::int64_t entry) {
    return std::tuple_cat(std::tuple(vector_mode(op.with_vectors), cublas::lower, a.rows),
                          solver.matrix(0, entry), solver.typed(1, entry));
  };
  if (!op.batched || !cusolverDnXsyevBatched.exists())
    return solver.for_each(cusolverDnXsyevd_bufferSize, cusolverDnXsyevd, on.output(2), arguments);
  // Its workspace is many times the matrices' size.
  const std::int64_t longest =
      std::min({a.count, std::int64_t{1} << 12, (std::int64_t{1} << 25) / (a.rows * a.rows)});
  const auto memory = solver.workspaces(cusolverDnXsyevBatched_bufferSize, arguments(0), longest);
  const auto run_chunk = [&](std::int64_t first, int count) {
    solver.call(cusolverDnXsyevBatched, arguments(first), memory, std::tuple(solver.output(2, first), count));
  };
  in_chunks(a, run_chunk, longest);
}

bool supports(const primitives::eig& /*op*/, const routine_call& /*call*/) {
  return cusolverDnXgeev.exists();
}

void run(const primitives::eig& op, routine_context& on) {
  const matrix_batch a(on.call().output(0));
  cusolver_64_calls solver(on, a);
  solver.for_each(cusolverDnXgeev_bufferSize, cusolverDnXgeev, on.output(3), [&](std::int64_t entry) {
    return std::tuple_cat(std::tuple(without_vectors, vector_mode(op.with_vectors), a.rows),
                          solver.matrix(0, entry), solver.typed(1, entry),
                          std::tuple(data_type(a.type), nullptr, a.rows), solver.matrix(2, entry));
  });
}

}  // namespace cupric::detail::gpu
