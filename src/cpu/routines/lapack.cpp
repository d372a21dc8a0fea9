// Factorisations and solves by LAPACK.
#include <algorithm>
#include <cstring>
#include <memory>

#include "backend/matrix_batch.hpp"
#include "cpu/routines/blas.hpp"
#include "cpu/routines/routines.hpp"

namespace cupric::detail::cpu {
namespace {

void for_each_of(const matrix_batch& x, const std::function<void(std::int64_t)>& run) {
  for_each_matrix(x.count, std::max(x.rows, x.columns), run);
}

std::unique_ptr<std::byte[]> scratch_for(std::int64_t count, dtype type) {
  return std::unique_ptr<std::byte[]>(new std::byte[count * byte_size(type)]);
}

/// Calls `run(work, size)` to ask what size suits it, and again with that much.
template <class Run>
void with_workspace(dtype type, Run run) {
  union {
    float narrow[2];
    double wide[2];
  } answer{};
  run(static_cast<void*>(&answer), -1);
  // A float may have rounded a large size down.
  const double wanted = real_part(type) == dtype::float64 ? answer.wide[0] : answer.narrow[0] * (1 + 0x1p-22);
  const int size = size_for("LAPACK's workspace", static_cast<std::int64_t>(wanted) + 1);
  run(static_cast<void*>(scratch_for(size, type).get()), size);
}

/// LAPACK's pivots have 32 bits.
std::vector<int> narrow_pivots(const node& pivots, const void* first) {
  const auto copied = [&](const auto* own) { return std::vector<int>(own, own + pivots.extents[-1]); };
  return pivots.type == dtype::int32 ? copied(static_cast<const int*>(first))
                                     : copied(static_cast<const std::int64_t*>(first));
}

void swap_rows(const std::vector<int>& pivots, const matrix_batch& b, std::int64_t entry) {
  const std::int64_t size = byte_size(b.type);
  auto* column = static_cast<std::byte*>(b[entry]);
  for (int left = b.columns; left > 0; --left, column += b.rows * size) {
    for (int row = 0; row < b.rows; ++row) {
      if (pivots[row] - 1 != row)
        std::swap_ranges(column + row * size, column + (row + 1) * size, column + (pivots[row] - 1) * size);
    }
  }
}

}  // namespace

void run(const primitives::lu& op, routine_call& call) {
  const matrix_batch a(call.output(0));
  const fortran_routine getrf = lapack("getrf", a.type);
  for_each_of(a, [&](std::int64_t entry) {
    int status = 0;
    void* pivots = a.part(call.output(1), entry);
    std::vector<int> narrow(op.batched ? 0 : std::min(a.rows, a.columns));
    getrf(a.rows, a.columns, a[entry], a.rows, op.batched ? pivots : narrow.data(), &status);
    std::ranges::copy(narrow, static_cast<std::int64_t*>(pivots));
  });
}

void run(const primitives::lu_solve& /*op*/, routine_call& call) {
  const matrix_batch a(call.input(0)), b(call.output(0));
  const fortran_routine getrs = lapack("getrs", a.type), trsm = blas("trsm", a.type);
  const int n = b.rows;
  for_each_of(b, [&](std::int64_t entry) {
    const void* factors = a.serving(b.batch, entry);
    const std::vector<int> pivots = narrow_pivots(call.input(1), b.part(call.input(1), entry));
    int status = 0;
    if (n > 64 || b.columns == 1)
      return getrs('N', n, b.columns, factors, n, pivots.data(), b[entry], n, &status);
    // OpenBLAS's getrs wakes its threads for any size, which costs a small matrix twenty times its work.
    swap_rows(pivots, b, entry);
    trsm('L', 'L', 'N', 'U', n, b.columns, blas_scale(a.type, true), factors, n, b[entry], n);
    trsm('L', 'U', 'N', 'N', n, b.columns, blas_scale(a.type, true), factors, n, b[entry], n);
  });
}

void run(const primitives::solve_triangular& op, routine_call& call) {
  const matrix_batch a(call.input(0)), b(call.output(0));
  const fortran_routine trsm = blas("trsm", a.type);
  for_each_of(b, [&](std::int64_t entry) {
    trsm('L', op.lower ? 'L' : 'U', "NTC"[static_cast<int>(op.read)], op.unit_diagonal ? 'U' : 'N', b.rows,
         b.columns, blas_scale(a.type, true), a.serving(b.batch, entry), b.rows, b[entry], b.rows);
  });
}

void run(const primitives::cholesky& /*op*/, routine_call& call) {
  const matrix_batch a(call.output(0));
  const fortran_routine potrf = lapack("potrf", a.type);
  for_each_of(
      a, [&](std::int64_t entry) { potrf('L', a.rows, a[entry], a.rows, a.part(call.output(1), entry)); });
}

void run(const primitives::qr& /*op*/, routine_call& call) {
  const matrix_batch a(call.output(0));
  const fortran_routine geqrf = lapack("geqrf", a.type);
  for_each_of(a, [&](std::int64_t entry) {
    with_workspace(a.type, [&](void* work, int size) {
      int status = 0;
      geqrf(a.rows, a.columns, a[entry], a.rows, a.part(call.output(1), entry), work, size, &status);
    });
  });
}

void run(const primitives::form_q& /*op*/, routine_call& call) {
  const matrix_batch q(call.output(0));
  const node& scales = call.input(0);
  const fortran_routine orgqr = lapack(is_complex(q.type) ? "ungqr" : "orgqr", q.type);
  for_each_of(q, [&](std::int64_t entry) {
    with_workspace(q.type, [&](void* work, int size) {
      int status = 0;
      orgqr(q.rows, q.columns, static_cast<int>(scales.extents[-1]), q[entry], q.rows, q.part(scales, entry),
            work, size, &status);
    });
  });
}

void run(const primitives::svd& op, routine_call& call) {
  const matrix_batch a(call.output(0));
  const fortran_routine gesdd = lapack("gesdd", a.type);
  const std::int64_t m = a.rows, n = a.columns,
                     side = op.wanted == primitives::singular_vectors::none ? 0 : n;
  size_for("LAPACK's workspace for svd", 5 * side * (side + 2) + m);
  for_each_of(a, [&](std::int64_t entry) {
    const auto output = [&](int position) { return a.part(call.output(position), entry); };
    const auto decompose = [&](auto... workspaces) {
      gesdd("NSA"[static_cast<int>(op.wanted)], a.rows, a.columns, a[entry], a.rows, output(1), output(2),
            a.rows, output(3), a.columns, workspaces..., output(4));
    };
    const auto integers = scratch_for(8 * n, dtype::int32);
    const auto reals =
        scratch_for(is_complex(a.type) ? 7 * n + side * (3 * side + 2 * m) : 0, real_part(a.type));
    with_workspace(a.type, [&](void* work, int size) {
      is_complex(a.type) ? decompose(work, size, reals.get(), integers.get())
                         : decompose(work, size, integers.get());
    });
  });
}

void run(const primitives::eigh& op, routine_call& call) {
  const matrix_batch a(call.output(0));
  const fortran_routine syevd = lapack(is_complex(a.type) ? "heevd" : "syevd", a.type);
  const int n = a.rows;
  const int real_count =
      size_for("LAPACK's workspace for eigh", 1 + (6 + (op.with_vectors ? 2 * std::int64_t{n} : 0)) * n);
  for_each_of(a, [&](std::int64_t entry) {
    const auto integers = scratch_for(3 + 5 * n, dtype::int32);
    const auto reals = scratch_for(is_complex(a.type) ? real_count : 0, real_part(a.type));
    const auto decompose = [&](auto... workspaces) {
      syevd(op.with_vectors ? 'V' : 'N', 'L', n, a[entry], n, a.part(call.output(1), entry), workspaces...,
            integers.get(), 3 + 5 * n, a.part(call.output(2), entry));
    };
    with_workspace(a.type, [&](void* work, int size) {
      is_complex(a.type) ? decompose(work, size, reals.get(), real_count) : decompose(work, size);
    });
  });
}

void run(const primitives::eig& op, routine_call& call) {
  const matrix_batch a(call.output(0));
  const fortran_routine geev = lapack("geev", a.type);
  const int n = a.rows;
  const std::int64_t size = byte_size(a.type);
  for_each_of(a, [&](std::int64_t entry) {
    auto* const values = static_cast<std::byte*>(a.part(call.output(1), entry));
    void *const vectors = a.part(call.output(2), entry), *const status = a.part(call.output(3), entry);
    const char job = op.with_vectors ? 'V' : 'N';
    // A real matrix's real parts and then its imaginary ones, or a complex one's workspace.
    const auto parts = scratch_for(2 * n, a.type);
    with_workspace(a.type, [&](void* work, int count) {
      if (is_complex(a.type))
        return geev('N', job, n, a[entry], n, values, nullptr, 1, vectors, n, work, count, parts.get(),
                    status);
      geev('N', job, n, a[entry], n, parts.get(), parts.get() + n * size, nullptr, 1, vectors, n, work, count,
           status);
    });
    for (int k = 0; k < 2 * n && !is_complex(a.type); ++k)
      std::memcpy(values + k * size, parts.get() + (k % 2 * n + k / 2) * size, size);
  });
}

}  // namespace cupric::detail::cpu
