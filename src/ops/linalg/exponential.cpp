// The matrix exponential, by scaling and squaring with the Pade approximant of degree 13 (Higham 2005).
#include <cmath>

#include "cupric/detail/linalg.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/tensor_storage.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::dense_ops {
namespace {

struct scaling {
  std::vector<double> halvings;
  /// No entry of an exponential is above the exponential of the norm.
  bool may_overflow = false;
};

/// How often to halve each matrix. The approximant's error follows the roots of the norms of powers, which
/// may be far below the norm itself (Al-Mohy and Higham 2009). Halving more than they need loses digits.
scaling scaling_of(const tensor& a) {
  constexpr double largest_accurate_norm = 5.371920351148152, largest_safe_norm = 700;
  // The powers of the magnitudes bound the rounding errors too, and their norms take only vector products.
  const tensor sizes = computed(abs(a));
  std::array<tensor, 5> column_sums{computed(sum(sizes, {.axis = -2}))};
  for (std::size_t i = 1; i < column_sums.size(); ++i)
    column_sums[i] = computed(sum(column_sums[i - 1].last(newaxis) * sizes, {.axis = -2}));
  const auto norm_of = [&](int power) { return max(column_sums[power - 1], {.axis = -1, .keepdims = true}); };
  const std::vector<double> norms = downloaded<double>(concatenated(-1, norm_of(1), norm_of(4), norm_of(5)));
  scaling found;
  for (auto norm = norms.begin(); norm != norms.end(); norm += 3) {
    const double bound = std::fmin(norm[0], std::max(std::pow(norm[2], 0.2), std::pow(norm[1], 0.25)));
    const bool is_large = std::isfinite(bound) && bound > largest_accurate_norm;
    found.may_overflow |= !(norm[0] <= largest_safe_norm);
    found.halvings.push_back(is_large ? std::ceil(std::log2(bound / largest_accurate_norm)) : 0);
  }
  return found;
}

tensor multiplied(const tensor& a, const tensor& b) { return matrix_product(a, b, a.type(), {}); }

tensor on_diagonal(const tensor& a) { return equal(diagonal_offsets(a.rows(), a.rows()), 0); }
tensor diagonal_column(const tensor& a) { return diagonal(a).last(newaxis); }

/// Halving a stiff matrix leaves its slow rates below the rounding of 1, so the diagonal is also kept less 1.
struct exponential {
  tensor matrix, excess;
};

exponential pade_approximant(const tensor& a) {
  constexpr int degree = 13;
  std::array<double, degree + 1> c{1};
  for (int k = 1; k <= degree; ++k) c[k] = c[k - 1] * (degree + 1 - k) / ((2 * degree + 1 - k) * k);
  const tensor a2 = computed(multiplied(a, a)), a4 = computed(multiplied(a2, a2)),
               a6 = computed(multiplied(a4, a2));
  // Every other term from the k-th, divided by the k-th power.
  const auto terms_from = [&](int k) {
    const tensor rest = multiplied(a6, c[k + 12] * a6 + c[k + 10] * a4 + c[k + 8] * a2) + c[k + 6] * a6 +
                        c[k + 4] * a4 + c[k + 2] * a2;
    return computed(where(on_diagonal(a), rest + c[k], rest));
  };
  const tensor even = terms_from(0), odd = computed(multiplied(a, terms_from(1)));
  const tensor less_identity = solution(even - odd, 2 * odd, a.type(), {.check = false});
  return {computed(where(on_diagonal(a), less_identity + 1, less_identity)),
          computed(diagonal_column(less_identity))};
}

/// A square in which 0 times an entry that has overflowed is 0, so that it spoils only the entries that it
/// feeds.
tensor square_past_overflow(const tensor& x) {
  const dtype type = real_part(x.type());
  const tensor is_finite = computed(isfinite(x));
  const auto with_overflowed = [&](const tensor& factors) {
    const tensor all = computed(factors), overflowed = computed(where(is_finite, 0, all));
    return computed(computed(multiplied(overflowed, all)) + multiplied(all, overflowed));
  };
  const tensor terms = with_overflowed((!equal(x, 0)).as(type));
  // Infinite terms have a sum only if their signs agree.
  tensor sums = graph::constant(NAN, x.type());
  if (!is_complex(x.type())) {
    const tensor signs = with_overflowed((x > 0).as(type) - (x < 0).as(type));
    sums = where(equal(abs(signs), terms), signs * HUGE_VAL, NAN);
  }
  const tensor numbers = computed(where(is_finite, x, 0));
  return where(terms > 0, sums, computed(multiplied(numbers, numbers)));
}

exponential squared(const exponential& given, bool overflows) {
  const auto& [x, excess] = given;
  const tensor product = computed(overflows ? square_past_overflow(x) : multiplied(x, x));
  const tensor is_left_out =
      overflows ? on_diagonal(x) || equal(x, 0) || equal(transposed(x), 0) : on_diagonal(x);
  const tensor others = sum(where(is_left_out, 0, x * transposed(x)), {.axis = -1, .keepdims = true});
  const tensor next = computed(excess * (excess + 2) + others), is_near_one = abs(next) < 0.5;
  return {computed(where(on_diagonal(x) && is_near_one, next + 1, product)),
          computed(where(is_near_one, next, diagonal_column(product) - 1))};
}

tensor scaled_and_squared(const tensor& a, const std::vector<double>& halvings, bool overflows) {
  std::vector<double> scales(halvings.size());
  std::ranges::transform(halvings, scales.begin(), [](double count) { return std::exp2(-count); });
  const tensor scale = uploaded(scales, with_batch(a.batch(), {1, 1}), a.place());
  exponential power = pade_approximant(computed(a * scale));
  const auto [fewest, most] = std::ranges::minmax(halvings);
  for (int done = 0; done < most; ++done) {
    exponential next = squared(power, overflows);
    // A matrix that is finished has no more use for its `excess`.
    if (done >= fewest) next.matrix = computed(where(scale < std::exp2(-done), next.matrix, power.matrix));
    power = std::move(next);
  }
  return power.matrix;
}

/// For an exponential that is not all finite. A rate that is coupled to no other may itself be infinite or
/// NaN.
tensor overflowing_exponential(const tensor& a) {
  const tensor couples = computed(!on_diagonal(a) && !equal(a, 0));
  const tensor is_alone =
      computed(on_diagonal(a) && !sum(couples || transposed(couples), {.axis = -1, .keepdims = true}));
  const tensor rest = computed(where(is_alone, 0, a));
  return where(is_alone, tensor(apply(operation::exp, a.type(), {a})),
               scaled_and_squared(rest, scaling_of(rest).halvings, true));
}

}  // namespace
}  // namespace cupric::detail::dense_ops

namespace cupric::detail {

handle matrix_exponential(const argument& a, dtype type) {
  const composite call("expm");
  using namespace dense_ops;
  refuse_in_capture("expm");
  const tensor given = checked_squares("expm", a, promote(type, dtype::float64));
  if (given.size() == 0) return graph::allocate(type, given.extents(), given.place());
  // Pivoting would mix the rows of a lower triangle, but leaves an upper one as it is.
  const tensor is_above = diagonal_offsets(given.rows(), given.rows()) > 0;
  const tensor is_lower = computed(!sum(is_above && !equal(given, 0), {.axis = {-2, -1}, .keepdims = true}));
  const auto turned_if_lower = [&](const tensor& x) { return where(is_lower, transposed(x), x); };
  const tensor turned = computed(turned_if_lower(given));
  const auto [halvings, may_overflow] = scaling_of(turned);
  tensor result = scaled_and_squared(turned, halvings, false);
  if (may_overflow && first_true(!isfinite(result))) result = computed(overflowing_exponential(turned));
  return to_result(turned_if_lower(result).as(type));
}

}  // namespace cupric::detail
