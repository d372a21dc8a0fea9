// Each routine's results multiply back to its input, for every type, layout and kind of batch.
#include <cupric/linalg.hpp>

#include "ops/routines/dense_reference.hpp"

namespace cupric::test {
namespace {

constexpr double tolerance = 400;

struct problem {
  host_array a;
  placing placed_as;

  any_operand operand() const { return placed(a, placed_as); }
  std::int64_t rows() const { return a.shape[-2]; }
  std::int64_t columns() const { return a.shape[-1]; }
};

class Residual : public testing::TestWithParam<dtype> {
 protected:
  static dtype type() { return GetParam(); }
  static host_array fetched(detail::handle x, dtype of = type()) { return download({std::move(x), of}); }
  static host_array fetched(detail::linalg_part& part, dtype of = type()) { return fetched(part.value, of); }

  /// Each shape and layout costs kernels, so the CPU takes few unless its effort is raised.
  static void for_each(bool square, const std::function<void(problem)>& check) {
    std::vector<shape> shapes{{3, 5, 5}};
    if (!square) shapes = {{3, 7, 5}, {3, 5, 7}};
    const bool thorough = uses_gpu() || case_count(1) > 1;
    if (thorough) shapes.insert(shapes.end(), {{1, 1}, {6, 6}, {2, 4, 3, 3}, {2, 67, 67}, {3, 33, 33}});
    if (thorough && !square) shapes.insert(shapes.end(), {{40, 9}, {9, 40}, {9, 6, 4}, {9, 4, 6}, {2, 1, 3}});
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      const placing placed_as = all_placings[thorough ? (index + static_cast<int>(type())) % 5 : 0];
      SCOPED_TRACE(printed(shapes[index]) + " placed " + std::to_string(static_cast<int>(placed_as)));
      const problem each{noise(type(), shapes[index]), placed_as};
      check(each);
    }
  }

  static host_array rounded(const host_array& x) {
    return converted({dtype::complex128, x.shape, x.values}, type());
  }

  /// Far from singular, but with the large elements off the diagonal, so that it needs pivoting.
  static host_array regular(const host_array& a) {
    const std::int64_t n = a.shape[-1];
    return rounded(
        rewritten(a, [&](auto i, auto j, number x) { return x + number((i + 1) % n == j ? n + 1 : 0); }));
  }

  static host_array positive_definite(const host_array& a) {
    return rounded(rewritten(host_product(a, host_adjoint(a)),
                             [&](auto i, auto j, number x) { return i == j ? x.real() + a.shape[-1] : x; }));
  }

  /// With NaN in the triangle that must not be read.
  static host_array spoiled(const host_array& a, bool keeps_lower) {
    return rewritten(a, [&](auto i, auto j, number x) { return i == j || (i > j) == keeps_lower ? x : NAN; });
  }

  static bool is_triangular(const host_array& x, bool lower) {
    return rewritten(x, [&](auto i, auto j, number v) {
             return i == j || (i > j) == lower ? v : 0;
           }).values == x.values;
  }

  /// Solves for matrices whose batch is wider than that of `a`.
  static void expect_solves(const host_array& a,
                            const std::function<detail::handle(const any_operand&)>& solve) {
    shape extents{2};
    for (int axis = 0; axis < a.shape.size(); ++axis)
      extents.push_back(axis + 1 < a.shape.size() ? a.shape[axis] : 3);
    const host_array b = noise(type(), extents, 2);
    EXPECT_TRUE(near(host_product(a, fetched(solve(upload(b)))), b, tolerance));
  }
};
INSTANTIATE_TEST_SUITE_P(, Residual,
                         testing::Values(dtype::float32, dtype::float64, dtype::complex64, dtype::complex128),
                         type_test_name);

TEST_P(Residual, SolveAndInverse) {
  for_each(true, [](problem p) {
    p.a = regular(p.a);
    const any_operand a = p.operand();
    expect_solves(p.a, [&](const any_operand& b) { return detail::solution(a, b, type(), {}); });
    const detail::factorization kept = detail::factor_lu(a, type(), {});
    expect_solves(p.a, [&](const any_operand& b) { return kept.solution(b); });
    const host_array one = host_product(p.a, fetched(detail::inverse(a, type(), {})));
    EXPECT_TRUE(near(one, rewritten(one, [](auto i, auto j, number) { return i == j; }), tolerance));
    EXPECT_TRUE(same(download(a), p.a));
  });
}

TEST_P(Residual, Triangular) {
  for_each(true, [](problem p) {
    for (const bool lower : {false, true}) {
      const bool unit = lower == (p.rows() % 2 == 1);
      const host_array meant = rounded(rewritten(p.a, [&](auto i, auto j, number x) {
        return i == j ? (unit ? 1 : x + 2.0L) : (i > j) == lower ? x / number(p.rows()) : 0;
      }));
      const host_array given =
          rewritten(spoiled(meant, lower), [&](auto i, auto j, number x) { return unit && i == j ? 0 : x; });
      expect_solves(meant, [&](const any_operand& b) {
        return detail::triangular_solution(placed(given, p.placed_as), b, type(), {lower, unit});
      });
    }
  });
}

TEST_P(Residual, Lu) {
  for_each(false, [](const problem& p) {
    auto parts = detail::lu_parts(p.operand(), type());
    const host_array order = fetched(parts[0], real_part(type())), l = fetched(parts[1]),
                     u = fetched(parts[2]);
    EXPECT_TRUE(near(host_product(order, host_product(l, u)), p.a, tolerance));
    EXPECT_TRUE(has_orthonormal_columns(order, 0));
    EXPECT_TRUE(is_triangular(l, true) && is_triangular(u, false));
  });
}

TEST_P(Residual, Cholesky) {
  for_each(true, [](const problem& p) {
    const host_array a = positive_definite(p.a);
    const host_array l =
        fetched(detail::cholesky_triangle(placed(spoiled(a, true), p.placed_as), type(), {}));
    EXPECT_TRUE(near(host_product(l, host_adjoint(l)), a, tolerance));
    EXPECT_TRUE(is_triangular(l, true));
    EXPECT_TRUE(near(
        fetched(detail::cholesky_triangle(placed(spoiled(a, false), p.placed_as), type(), {.upper = true})),
        host_adjoint(l), tolerance));
    const detail::factorization kept =
        detail::factor_cholesky(placed(spoiled(a, true), p.placed_as), type(), {});
    expect_solves(a, [&](const any_operand& b) { return kept.solution(b); });
  });
}

TEST_P(Residual, Qr) {
  for_each(false, [](const problem& p) {
    for (const linalg::qr_mode mode : {linalg::qr_mode::reduced, linalg::qr_mode::complete}) {
      auto parts = detail::qr_parts(p.operand(), type(), {mode});
      const host_array q = fetched(parts[0]), r = fetched(parts[1]);
      EXPECT_EQ(q.shape[-1], mode == linalg::qr_mode::complete ? p.rows() : std::min(p.rows(), p.columns()));
      EXPECT_TRUE(near(host_product(q, r), p.a, tolerance));
      EXPECT_TRUE(has_orthonormal_columns(q, tolerance));
      EXPECT_TRUE(is_triangular(r, false));
    }
  });
}

TEST_P(Residual, Svd) {
  const auto check = [](const problem& p) {
    for (const bool full : {false, true}) {
      auto parts = detail::svd_parts(p.operand(), type(), {full});
      const host_array u = fetched(parts[0]), s = fetched(parts[1], real_part(type())),
                       vh = fetched(parts[2]);
      EXPECT_EQ(u.shape[-1] + vh.shape[-2], full ? p.rows() + p.columns() : 2 * s.shape[-1]);
      EXPECT_TRUE(near(host_product(host_product(u, host_diagonal(s, u.shape[-1], vh.shape[-2])), vh), p.a,
                       tolerance));
      EXPECT_TRUE(has_orthonormal_columns(u, tolerance));
      EXPECT_TRUE(has_orthonormal_columns(host_adjoint(vh), tolerance));
      EXPECT_GE(s.values.front().real(), s.values[s.shape[-1] - 1].real());
      EXPECT_TRUE(
          near(fetched(detail::singular_values(p.operand(), type()), real_part(type())), s, tolerance));
    }
  };
  for_each(false, check);
  // Ranks of 1 and 0, and elements whose squares leave the range of a float.
  for (const long double scale : {1.0L, 0.0L, 0x1p-100L, 0x1p100L})
    check({rewritten(noise(type(), {3, 7, 5}),
                     [&](auto i, auto j, number) { return scale * (i + 1) * (j + 2); }),
           placing::row_major});
}

TEST_P(Residual, Eigh) {
  for_each(true, [](const problem& p) {
    const host_array a = positive_definite(p.a);
    auto parts = detail::eigh_parts(placed(spoiled(a, true), p.placed_as), type(), {}, true);
    const host_array w = fetched(parts[0], real_part(type())), v = fetched(parts[1]);
    EXPECT_TRUE(near(host_product(a, v), host_product(v, host_diagonal(w, p.rows(), p.rows())), tolerance));
    EXPECT_TRUE(has_orthonormal_columns(v, tolerance));
    EXPECT_LE(w.values.front().real(), w.values[p.rows() - 1].real());
    parts = detail::eigh_parts(placed(spoiled(a, false), p.placed_as), type(), {.upper = true}, false);
    EXPECT_TRUE(near(fetched(parts[0], real_part(type())), w, tolerance));
  });
}

TEST_P(Residual, Eig) {
  const dtype complex = promote(type(), dtype::complex64);
  for_each(true, [&](const problem& p) {
    auto parts = detail::eig_parts(p.operand(), type(), true);
    const host_array w = fetched(parts[0], complex), v = fetched(parts[1], complex);
    EXPECT_TRUE(near(host_product(p.a, v), host_product(v, host_diagonal(w, p.rows(), p.rows())), tolerance));
    const host_array lengths =
        rewritten(host_product(host_adjoint(v), v), [](auto i, auto j, number x) { return i == j ? x : 1; });
    EXPECT_TRUE(near(lengths, rewritten(lengths, [](auto, auto, number) { return 1; }), tolerance));
    // The order may differ without vectors, but not the sum of squares.
    const host_array alone = fetched(detail::eig_parts(p.operand(), type(), false)[0].value, complex);
    number difference = 0;
    for (std::size_t i = 0; i < w.values.size(); ++i)
      difference += w.values[i] * w.values[i] - alone.values[i] * alone.values[i];
    EXPECT_LE(std::abs(difference), tolerance * limits_of(type()).epsilon * p.a.values.size());
  });
}

TEST_P(Residual, LeastSquaresAndPseudoInverse) {
  for_each(false, [](problem p) {
    p.a = rounded(rewritten(
        p.a, [&](auto i, auto j, number x) { return x + number(i == j ? p.rows() + p.columns() : 0); }));
    const host_array inverse = fetched(detail::pseudo_inverse(p.operand(), type(), {}));
    EXPECT_TRUE(near(host_product(p.a, host_product(inverse, p.a)), p.a, tolerance));
    const host_array b = noise(type(), {p.rows(), 2}, 2);
    auto parts = detail::least_squares(p.operand(), upload(b), type(), {});
    EXPECT_TRUE(near(fetched(parts[0]), host_product(inverse, b), tolerance));
    EXPECT_EQ(fetched(parts[2], dtype::int64).values[0], number(std::min(p.rows(), p.columns())));
  });
}

}  // namespace
}  // namespace cupric::test
