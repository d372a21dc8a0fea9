#include <algorithm>
#include <memory>

#include "ops/libraries/session.hpp"
#include "ops/linalg/cublas_handle.hpp"
#include "ops/linalg/fortran.hpp"
#include "ops/linalg/solver.hpp"
#include "ops/operands.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::vendor::dense {
namespace {

/// `run` holds its arrays by value, since a graph may replay it. `shared` is one that is not our own copy.
template <class Run>
void for_each_on_host(const char* route, const matrices& x, const Run& run, const handle& shared = {}) {
  run_or_record([=] {
    session on(device::cpu(), route);
    if (shared.get()) on.read(shared);
    for_each_matrix(x.count(), std::max(x.rows(), x.columns()), run);
  });
}

std::unique_ptr<std::byte[]> room_for(std::int64_t count, dtype type) {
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
  run(static_cast<void*>(room_for(size, type).get()), size);
}

void swap_rows(const matrices& a, const value& pivots, const matrices& b) {
  const std::int64_t size = byte_size(b.type()), rows = b.rows();
  for_each_on_host("lu_solve (LAPACK)", b, [=](std::int64_t entry) {
    const auto* others =
        static_cast<const int*>(address_of(pivots, a.entry_for(b.batch(), entry), a.count()));
    auto* column = static_cast<std::byte*>(address_of(b, entry));
    for (std::int64_t left = b.columns(); left > 0; --left, column += rows * size) {
      for (std::int64_t row = 0; row < rows; ++row) {
        if (others[row] - 1 != row)
          std::swap_ranges(column + row * size, column + (row + 1) * size, column + (others[row] - 1) * size);
      }
    }
  });
}

class host_solver final : public solver {
 public:
  value factor_lu(const matrices& a) const override {
    const routine getrf = lapack("getrf", a.type());
    const int m = a.rows(), n = a.columns();
    value pivots = a.per_matrix(dtype::int32, a.shorter_side());
    for_each_on_host("lu (LAPACK)", a, [=](std::int64_t entry) {
      int status = 0;
      getrf(m, n, address_of(a, entry), m, address_of(pivots, entry, a.count()), &status);
    });
    return pivots;
  }

  void solve_lu(const matrices& a, const value& pivots, const matrices& b) const override {
    const routine getrs = lapack("getrs", a.type());
    const int n = b.rows(), sides = b.columns();
    // OpenBLAS's getrs wakes its threads for any size, which costs a small matrix twenty times its work.
    if (n <= 64 && sides > 1) {
      swap_rows(a, pivots, b);
      solve_triangular(a, {.lower = true, .unit_diagonal = true}, b);
      return solve_triangular(a, {.lower = false}, b);
    }
    for_each_on_host("lu_solve (LAPACK)", b, [=](std::int64_t entry) {
      const std::int64_t own = a.entry_for(b.batch(), entry);
      int status = 0;
      getrs('N', n, sides, address_of(a, own), n, address_of(pivots, own, a.count()), address_of(b, entry), n,
            &status);
    });
  }

  void solve_triangular(const matrices& a, triangle part, const matrices& b) const override {
    const routine trsm = blas("trsm", a.type());
    const int n = b.rows(), sides = b.columns();
    for_each_on_host(
        "solve_triangular (BLAS)", b,
        [=](std::int64_t entry) {
          trsm('L', part.lower ? 'L' : 'U', "NTC"[static_cast<int>(part.read)],
               part.unit_diagonal ? 'U' : 'N', n, sides, blas_scale(a.type(), true),
               address_of(a, a.entry_for(b.batch(), entry)), n, address_of(b, entry), n);
        },
        a.memory().node());
  }

  value factor_cholesky(const matrices& a) const override {
    const routine potrf = lapack("potrf", a.type());
    const int n = a.rows();
    value status = a.per_matrix(dtype::int32);
    for_each_on_host("cholesky (LAPACK)", a, [=](std::int64_t entry) {
      potrf('L', n, address_of(a, entry), n, address_of(status, entry, a.count()));
    });
    return status;
  }

  value factor_qr(const matrices& a, std::int64_t columns) const override {
    const dtype type = a.type();
    const routine geqrf = lapack("geqrf", type), orgqr = lapack(is_complex(type) ? "ungqr" : "orgqr", type);
    const int m = a.rows(), n = a.columns(), reflectors = a.shorter_side();
    const value scales = a.per_matrix(type, reflectors);
    for_each_on_host("qr (LAPACK)", a, [=](std::int64_t entry) {
      with_workspace(type, [&](void* work, int size) {
        int status = 0;
        geqrf(m, n, address_of(a, entry), m, address_of(scales, entry, a.count()), work, size, &status);
      });
    });
    const matrices q = room_for_q(a, columns);
    for_each_on_host("qr (LAPACK)", q, [=](std::int64_t entry) {
      with_workspace(type, [&](void* work, int size) {
        int status = 0;
        orgqr(m, static_cast<int>(columns), reflectors, address_of(q, entry), m,
              address_of(scales, entry, q.count()), work, size, &status);
      });
    });
    return q.elements();
  }

  spectrum svd(const matrices& a, singular_vectors wanted) const override {
    const dtype type = a.type();
    const routine gesdd = lapack("gesdd", type);
    const int m = a.rows(), n = a.columns();
    const std::int64_t side = wanted == singular_vectors::none ? 0 : n;
    size_for("LAPACK's workspace for svd", 5 * side * (side + 2) + m);
    const matrices u =
        matrices::blank(type, a.batch(), m, wanted == singular_vectors::full ? m : side, a.place());
    const matrices vh = matrices::blank(type, a.batch(), side, side, a.place());
    const value status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(type), n);
    for_each_on_host("svd (LAPACK)", a, [=](std::int64_t entry) {
      const auto call = [&](auto... rooms) {
        gesdd("NSA"[static_cast<int>(wanted)], m, n, address_of(a, entry), m,
              address_of(values, entry, a.count()), address_of(u, entry), m, address_of(vh, entry), n,
              rooms..., address_of(status, entry, a.count()));
      };
      const auto integers = room_for(8 * std::int64_t{n}, dtype::int32);
      const auto reals =
          room_for(is_complex(type) ? 7 * std::int64_t{n} + side * (3 * side + 2 * std::int64_t{m}) : 0,
                   real_part(type));
      with_workspace(type, [&](void* work, int size) {
        is_complex(type) ? call(work, size, reals.get(), integers.get()) : call(work, size, integers.get());
      });
    });
    return {status, values, u.elements(), vh.elements()};
  }

  spectrum eigh(const matrices& a, bool with_vectors) const override {
    const dtype type = a.type();
    const routine syevd = lapack(is_complex(type) ? "heevd" : "syevd", type);
    const int n = a.rows();
    const int real_count =
        size_for("LAPACK's workspace for eigh", 1 + 6 * a.rows() + (with_vectors ? 2 * a.rows() * n : 0));
    const value status = a.per_matrix(dtype::int32), values = a.per_matrix(real_part(type), n);
    for_each_on_host("eigh (LAPACK)", a, [=](std::int64_t entry) {
      const auto integers = room_for(3 + 5 * n, dtype::int32);
      const auto reals = room_for(is_complex(type) ? real_count : 0, real_part(type));
      const auto call = [&](auto... rooms) {
        syevd(with_vectors ? 'V' : 'N', 'L', n, address_of(a, entry), n, address_of(values, entry, a.count()),
              rooms..., integers.get(), 3 + 5 * n, address_of(status, entry, a.count()));
      };
      with_workspace(type, [&](void* work, int size) {
        is_complex(type) ? call(work, size, reals.get(), real_count) : call(work, size);
      });
    });
    return {status, values, a.elements()};
  }

  spectrum eig(const matrices& a, bool with_vectors) const override {
    const dtype type = a.type();
    const routine geev = lapack("geev", type);
    const int n = a.rows();
    const matrices vectors = matrices::blank(type, a.batch(), n, with_vectors ? n : 0, a.place());
    const value status = a.per_matrix(dtype::int32), values = a.per_matrix(type, n);
    // A real matrix's imaginary parts, or a complex one's workspace.
    const value extra = a.per_matrix(type, n);
    for_each_on_host("eig (LAPACK)", a, [=](std::int64_t entry) {
      const auto of = [&](const value& x) { return address_of(x, entry, a.count()); };
      const char job = with_vectors ? 'V' : 'N';
      with_workspace(type, [&](void* work, int size) {
        void *matrix = of(a.memory()), *right = of(vectors.memory());
        if (is_complex(type)) {
          geev('N', job, n, matrix, n, of(values), nullptr, 1, right, n, work, size, of(extra), of(status));
        } else {
          geev('N', job, n, matrix, n, of(values), of(extra), nullptr, 1, right, n, work, size, of(status));
        }
      });
    });
    return {status, is_complex(type) ? values : values + extra * std::complex<float>(0, 1),
            vectors.elements()};
  }
};

}  // namespace

const solver& lapack_solver() {
  static constexpr host_solver instance;
  return instance;
}

}  // namespace cupric::detail::vendor::dense
