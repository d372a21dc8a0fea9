// Large matrices go to cuSOLVER one at a time, and batches of small ones to the batched routines.
#include "ops/linalg/solver.hpp"
#include "cupric/manipulation.hpp"
#include "ops/linalg/cublas_handle.hpp"
#include "ops/linalg/cusolver_call.hpp"
#include "ops/operands.hpp"

namespace cupric::detail::vendor::dense {
namespace {

/// The batched routines give a matrix about one block, so it takes many of them to fill the GPU.
bool suits_batching(const matrices& x) {
  return x.count() > 1 && std::max(x.rows(), x.columns()) <= std::min<std::int64_t>(32 * x.count(), 512);
}

int vector_mode(bool wanted) { return wanted ? cusolver::with_vectors : cusolver::without_vectors; }

/// There is no batched orgqr, so this applies each reflector to the whole batch.
value product_of_reflectors(const matrices& a, const value& scales, std::int64_t columns) {
  const value row = positions(a.rows()).last(newaxis);
  value q = identity(a.type(), with_batch(a.batch(), {a.rows(), columns}), a.place());
  for (std::int64_t step = a.shorter_side(); step-- > 0;) {
    const slice only(step, step + 1);
    const value v = where(row > step, a.elements().last(only), equal(row, step));
    const value along_v = sum(conj(v) * q, {.axis = -2, .keepdims = true});
    q = scratch_copy(q - scales.last(only, newaxis) * v * along_v, a.type());
  }
  return q;
}

value qr_of_small(const matrices& a, std::int64_t columns) {
  const value scales = a.per_matrix(a.type(), a.shorter_side()), each = addresses_of(a, a.batch());
  const value each_scale =
      addresses_of(scales, a.shorter_side() * byte_size(a.type()), a.batch(), a.steps_in(a.batch()));
  {
    batch_session on("qr (cuBLAS, batched)", a, {each, each_scale}, {a.memory(), scales});
    on.in_runs([&](std::int64_t first, int count) {
      int unused = 0;
      CUPRIC_FOR_TYPE(a.type(), cublas::cublas, geqrfBatched)
      (cublas_for(on), a.rows(), a.columns(), on.at(each, first), a.rows(), on.at(each_scale, first), &unused,
       count);
    });
  }
  return product_of_reflectors(a, scales, columns);
}

/// By Jacobi rotations, for sides of at most 32.
spectrum svd_of_small(const matrices& a, singular_vectors wanted) {
  static void* const options = [] {
    void* made = nullptr;
    cusolver::cusolverDnCreateGesvdjInfo(&made);
    return made;
  }();
  const int m = a.rows(), n = a.columns(), mode = vector_mode(wanted != singular_vectors::none);
  const matrices u = matrices::blank(a.type(), a.batch(), m, m, a.place()),
                 v = matrices::blank(a.type(), a.batch(), n, n, a.place());
  const value status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(a.type()), n);
  batch_session on("svd (cuSOLVER, batched)", a, {}, {a.memory(), u.memory(), v.memory(), status, values});
  int size = 0;
  void* work = nullptr;
  on.in_runs([&](std::int64_t first, int count) {
    const auto call = [&](const auto& function, auto... rest) {
      function(on.cusolver(), mode, m, n, address_of(a, first), m, on.at(values, first), address_of(u, first),
               m, address_of(v, first), n, rest..., options, count);
    };
    if (first == 0) {
      call(CUPRIC_FOR_TYPE(a.type(), cusolver::cusolverDn, gesvdjBatched_bufferSize), &size);
      work = on.workspace(std::int64_t{size} * byte_size(a.type()));
    }
    call(CUPRIC_FOR_TYPE(a.type(), cusolver::cusolverDn, gesvdjBatched), work, size, on.at(status, first));
  });
  return {status, values, u.elements().last(slice(wanted == singular_vectors::full ? m : n)),
          adjoint(v.elements())};
}

class gpu_solver final : public solver {
 public:
  value factor_lu(const matrices& a) const override {
    const std::int64_t m = a.rows(), n = a.columns();
    const value status = a.per_matrix(dtype::int32);
    if (m == n && suits_batching(a)) {
      const value each = addresses_of(a, a.batch());
      value pivots = a.per_matrix(dtype::int32, n);
      batch_session on("lu (cuBLAS, batched)", a, {each}, {a.memory(), pivots, status});
      on.in_runs([&](std::int64_t first, int count) {
        CUPRIC_FOR_TYPE(a.type(), cublas::cublas, getrfBatched)
        (cublas_for(on), n, on.at(each, first), n, on.at(pivots, first), on.at(status, first), count);
      });
      return pivots;
    }
    value pivots = a.per_matrix(dtype::int64, a.shorter_side());
    batch_session on("lu (cuSOLVER)", a, {}, {a.memory(), pivots, status});
    const auto room =
        on.rooms(cusolver::cusolverDnXgetrf_bufferSize, std::tuple_cat(std::tuple(m, n), on.matrix(a, 0)));
    for (std::int64_t entry = 0; entry < a.count(); ++entry) {
      on.call(cusolver::cusolverDnXgetrf, std::tuple(m, n), on.matrix(a, entry),
              std::tuple(on.at(pivots, entry)), room, std::tuple(on.at(status, entry)));
    }
    return pivots;
  }

  void solve_lu(const matrices& a, const value& pivots, const matrices& b) const override {
    const std::int64_t n = b.rows(), sides = b.columns();
    const bool batched = suits_batching(b);
    const value swaps =
        contiguous(value(broadcast(pivots, with_batch(b.batch(), n))), batched ? dtype::int32 : dtype::int64);
    if (batched) {
      const value each_a = addresses_of(a, b.batch()), each_b = addresses_of(b, b.batch());
      batch_session on("lu_solve (cuBLAS, batched)", b, {a.memory(), swaps, each_a, each_b}, {b.memory()});
      on.in_runs([&](std::int64_t first, int count) {
        int unused = 0;
        CUPRIC_FOR_TYPE(a.type(), cublas::cublas, getrsBatched)
        (cublas_for(on), cublas::as_is, n, sides, on.at(each_a, first), n, on.at(swaps, first),
         on.at(each_b, first), n, &unused, count);
      });
      return;
    }
    batch_session on("lu_solve (cuSOLVER)", b, {a.memory(), swaps}, {b.memory()});
    void* status = on.workspace(sizeof(int));
    for (std::int64_t entry = 0; entry < b.count(); ++entry) {
      void* factors = address_of(a, a.entry_for(b.batch(), entry));
      on.call(cusolver::cusolverDnXgetrs,
              std::tuple(cublas::as_is, n, sides, data_type(a.type()), factors, n, on.at(swaps, entry)),
              on.matrix(b, entry), std::tuple(status));
    }
  }

  void solve_triangular(const matrices& a, triangle part, const matrices& b) const override {
    constexpr int readings[] = {cublas::as_is, cublas::transposed, cublas::adjoint};
    const auto call = [&](session& on, const auto& function, void* from, void* into, auto... count) {
      function(cublas_for(on), cublas::on_the_left, part.lower ? cublas::lower : cublas::upper,
               readings[static_cast<int>(part.read)],
               part.unit_diagonal ? cublas::unit_diagonal : cublas::stored_diagonal, b.rows(), b.columns(),
               blas_scale(a.type(), true), from, b.rows(), into, b.rows(), count...);
    };
    if (suits_batching(b)) {
      const value each_a = addresses_of(a, b.batch()), each_b = addresses_of(b, b.batch());
      batch_session on("solve_triangular (cuBLAS, batched)", b, {a.memory(), each_a, each_b}, {b.memory()});
      on.in_runs([&](std::int64_t first, int count) {
        call(on, CUPRIC_FOR_TYPE(a.type(), cublas::cublas, trsmBatched), on.at(each_a, first),
             on.at(each_b, first), count);
      });
      return;
    }
    batch_session on("solve_triangular (cuBLAS)", b, {a.memory()}, {b.memory()});
    for (std::int64_t entry = 0; entry < b.count(); ++entry) {
      call(on, CUPRIC_FOR_TYPE(a.type(), cublas::cublas, trsm_v2_64),
           address_of(a, a.entry_for(b.batch(), entry)), address_of(b, entry));
    }
  }

  value factor_cholesky(const matrices& a) const override {
    const std::int64_t n = a.rows();
    value status = a.per_matrix(dtype::int32);
    if (suits_batching(a)) {
      const value each = addresses_of(a, a.batch());
      batch_session on("cholesky (cuSOLVER, batched)", a, {each}, {a.memory(), status});
      on.in_runs([&](std::int64_t first, int count) {
        CUPRIC_FOR_TYPE(a.type(), cusolver::cusolverDn, potrfBatched)
        (on.cusolver(), cublas::lower, n, on.at(each, first), n, on.at(status, first), count);
      });
      return status;
    }
    batch_session on("cholesky (cuSOLVER)", a, {}, {a.memory(), status});
    on.for_each(cusolver::cusolverDnXpotrf_bufferSize, cusolver::cusolverDnXpotrf, status,
                [&](std::int64_t entry) {
                  return std::tuple_cat(std::tuple(cublas::lower, n), on.matrix(a, entry));
                });
    return status;
  }

  value factor_qr(const matrices& a, std::int64_t columns) const override {
    using namespace cusolver;
    if (suits_batching(a) && a.count() > a.shorter_side()) return qr_of_small(a, columns);
    size_for("cuSOLVER's orgqr, for the elements of Q,", a.rows() * columns);
    const dtype type = a.type();
    const int m = a.rows(), reflectors = a.shorter_side();
    const value scales = a.per_matrix(type, reflectors), status = a.per_matrix(dtype::int32);
    {
      batch_session on("qr (cuSOLVER)", a, {}, {a.memory(), scales, status});
      on.for_each(cusolverDnXgeqrf_bufferSize, cusolverDnXgeqrf, status, [&](std::int64_t entry) {
        return std::tuple_cat(std::tuple(m, a.columns()), on.matrix(a, entry), on.typed(scales, entry));
      });
    }
    const matrices q = room_for_q(a, columns);
    batch_session on("qr (cuSOLVER)", q, {scales}, {q.memory(), status});
    const auto call = [&](const auto& function, std::int64_t entry, auto... rest) {
      function(on.cusolver(), m, columns, reflectors, address_of(q, entry), m, on.at(scales, entry), rest...);
    };
    int size = 0;
    call(for_type(type, cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
                  cusolverDnZungqr_bufferSize),
         0, &size);
    void* work = on.workspace(std::int64_t{size} * byte_size(type));
    for (std::int64_t entry = 0; entry < q.count(); ++entry)
      call(for_type(type, cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr), entry,
           work, size, on.at(status, entry));
    return q.elements();
  }

  spectrum svd(const matrices& a, singular_vectors wanted) const override {
    const std::int64_t m = a.rows(), n = a.columns(), side = wanted == singular_vectors::none ? 0 : n;
    if (a.count() > 1 && m <= 32) {
      // On a copy, so that the slower method can take over if the rotations do not converge.
      spectrum quick = svd_of_small(matrices(scratch_copy(a.memory(), a.type())), wanted);
      if (!first_true(quick.status.as(dtype::boolean))) return quick;
    }
    const matrices u =
        matrices::blank(a.type(), a.batch(), m, wanted == singular_vectors::full ? m : side, a.place());
    const matrices vh = matrices::blank(a.type(), a.batch(), n, side, a.place());
    const value status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(a.type()), n);
    const signed char job = "NSA"[static_cast<int>(wanted)];
    batch_session on("svd (cuSOLVER)", a, {}, {a.memory(), u.memory(), vh.memory(), status, values});
    on.for_each(cusolver::cusolverDnXgesvd_bufferSize, cusolver::cusolverDnXgesvd, status,
                [&](std::int64_t entry) {
                  return std::tuple_cat(std::tuple(job, job, m, n), on.matrix(a, entry),
                                        on.typed(values, entry), on.matrix(u, entry), on.matrix(vh, entry));
                });
    return {status, values, u.elements(), vh.elements()};
  }

  spectrum eigh(const matrices& a, bool with_vectors) const override {
    const std::int64_t n = a.rows();
    const value status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(a.type()), n);
    const bool batched = suits_batching(a) && cusolver::cusolverDnXsyevBatched.exists();
    batch_session on(batched ? "eigh (cuSOLVER, batched)" : "eigh (cuSOLVER)", a, {},
                     {a.memory(), status, values});
    const auto arguments = [&](std::int64_t entry) {
      return std::tuple_cat(std::tuple(vector_mode(with_vectors), cublas::lower, n), on.matrix(a, entry),
                            on.typed(values, entry));
    };
    if (batched) {
      // Its workspace is many times the matrices' size.
      const std::int64_t longest =
          std::min({a.count(), std::int64_t{1} << 12, (std::int64_t{1} << 25) / (n * n)});
      const auto room = on.rooms(cusolver::cusolverDnXsyevBatched_bufferSize, arguments(0), longest);
      on.in_runs(
          [&](std::int64_t first, int count) {
            on.call(cusolver::cusolverDnXsyevBatched, arguments(first), room,
                    std::tuple(on.at(status, first), count));
          },
          longest);
    } else {
      on.for_each(cusolver::cusolverDnXsyevd_bufferSize, cusolver::cusolverDnXsyevd, status, arguments);
    }
    return {status, values, a.elements()};
  }

  spectrum eig(const matrices& a, bool with_vectors) const override {
    if (!cusolver::cusolverDnXgeev.exists()) {
      const spectrum on_host =
          lapack_solver().eig(matrices(to_device(a.memory(), device::cpu())), with_vectors);
      return {on_host.status, to_device(on_host.values, a.place()), to_device(on_host.vectors, a.place())};
    }
    const std::int64_t n = a.rows();
    const matrices vectors = matrices::blank(a.type(), a.batch(), n, with_vectors ? n : 0, a.place());
    const value status = a.per_matrix(dtype::int32), values = a.per_matrix(complex_type(a.type()), n);
    batch_session on("eig (cuSOLVER)", a, {}, {a.memory(), vectors.memory(), status, values});
    on.for_each(
        cusolver::cusolverDnXgeev_bufferSize, cusolver::cusolverDnXgeev, status, [&](std::int64_t entry) {
          return std::tuple_cat(std::tuple(cusolver::without_vectors, vector_mode(with_vectors), n),
                                on.matrix(a, entry), on.typed(values, entry),
                                std::tuple(data_type(a.type()), nullptr, n), on.matrix(vectors, entry));
        });
    return {status, values, vectors.elements()};
  }
};

}  // namespace

const solver& cusolver_solver() {
  static constexpr gpu_solver instance;
  return instance;
}

}  // namespace cupric::detail::vendor::dense
