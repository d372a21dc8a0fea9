// The regularised incomplete gamma and beta functions, in double. Each computes whichever of its two tails is
// small, so that both keep their precision. Equation numbers are those of NIST's Digital Library of
// Mathematical Functions.
#pragma once

#include "device/math/special/gamma.cuh"

namespace cupric::detail::math {

/// a log(a / mean) + mean - a, whose terms cancel where the mean is near a. `gap` is mean - a.
CUPRIC_INLINE double poisson_deviance(double a, double mean, double gap) {
  if (fabs(gap) > a / 2) return gap - a * log(mean / a);
  // The logarithm is 2 atanh(v).
  const double v = gap / a / (2 + gap / a), square = v * v;
  double sum = 0;
  CUPRIC_UNROLLED
  for (int odd = 35; odd > 1; odd -= 2) sum = multiply_add(sum, square, 1.0 / odd);
  return v * (gap - 2 * square * sum * a);
}

struct fraction_term {
  double numerator, denominator;
};

/// `first + n(1) / (d(1) + n(2) / (d(2) + ...))`, by Lentz's method. NaN ends it too.
template <class TermAt>
CUPRIC_INLINE double continued_fraction(double first, TermAt term_at) {
  double value = first, upper = first, lower = 0;
  for (int k = 1;; ++k) {
    const fraction_term term = term_at(k);
    lower = 1 / (term.denominator + term.numerator * lower);
    upper = term.denominator + term.numerator / upper;
    value *= upper * lower;
    if (!(fabs(upper * lower - 1) > limits<double>::epsilon)) return value;
  }
}

/// The same where no term is above 10^20 and `first` is at least 1. Each step of Lentz's method waits for a
/// division, which a GPU hides. A CPU instead adds the differences between the convergents.
template <class TermAt>
CUPRIC_INLINE double moderate_continued_fraction(double first, TermAt term_at) {
#ifdef __CUDA_ARCH__
  return continued_fraction(first, term_at);
#else
  // The last two convergents' denominators, and the numerator of their difference.
  double below = 1, earlier = 0, determinant = -1, rest = 0;
  for (int k = 1;; ++k) {
    const fraction_term term = term_at(k);
    const double next = term.denominator * below + term.numerator * earlier;
    earlier = below, below = next, determinant *= -term.numerator;
    const double change = determinant / (below * earlier);
    rest += change;
    if (!(fabs(change) > fabs(first + rest) * limits<double>::epsilon)) return first + rest;
    if (fabs(below) > 0x1p400) below *= 0x1p-400, earlier *= 0x1p-400, determinant *= 0x1p-800;
  }
#endif
}

/// 1 - exp(log_factor) (1 + a sum), where the sum is of t(k) / (a + k), and `ratio_at(k)` is t(k) / t(k - 1).
/// For a small `a` this is the upper tail of both functions.
template <class RatioAt>
CUPRIC_INLINE double complement_of_series(double log_factor, double a, RatioAt ratio_at) {
  double sum = 0, term = 1;
  for (int k = 1; fabs(term) > fabs(sum) * limits<double>::epsilon; ++k) {
    term *= ratio_at(k);
    sum += term / (a + k);
  }
  return -expm1(log_factor) - exp(log_factor) * a * sum;
}

/// x^a exp(-x) / gamma(a + 1)
CUPRIC_INLINE double poisson_density(double a, double x) {
  if (a < stirling_start) return exp(a * log(x) - x - log_gamma(a + 1));
  return exp(-poisson_deviance(a, x, x - a) - stirling_error(a)) / (root_of_turn * sqrt(a));
}

/// Temme's uniform expansion (8.12.3 to 8.12.11), for `a` from 200 up and x within 30% of it. Each row is the
/// Taylor series of one of his coefficients.
CUPRIC_INLINE double gamma_tail_near_mean(double a, double x, bool upper) {
  const double deviance = poisson_deviance(a, x, x - a), z = copysign(sqrt(deviance), x - a);
  const double eta = z / sqrt(a / 2);
  const double sum = polynomial(
      1 / a,
      polynomial(eta, -0.33333333333333331, 0.083333333333333329, -0.014814814814814815,
                 0.0011574074074074073, 0.00035273368606701942, -0.0001787551440329218,
                 3.9192631785224377e-05, -2.185448510679992e-06, -1.85406221071516e-06,
                 8.2967113409530865e-07, -1.7665952736826078e-07, 6.7078535434014984e-09,
                 1.0261809784240309e-08, -4.3820360184533529e-09, 9.1476995822367902e-10),
      polynomial(eta, -0.00185185185185185, -0.00347222222222222, 0.00264550264550265, -0.00099022633744856,
                 0.000205761316872428, -4.01877572016461e-07, -1.809855033449e-05, 7.64916091608111e-06,
                 -1.61209008945634e-06, 4.64712780280743e-09, 1.37863344691572e-07, -5.7525456035177e-08,
                 1.19516285997781e-08),
      polynomial(eta, 0.004133597883598, -0.002681327160494, 0.0007716049382716, 2.009387860082e-06,
                 -0.0001073665322637, 5.292344882912e-05, -1.276063518862e-05, 3.423578734096e-08,
                 1.372195730906e-06, -6.29899213838e-07, 1.428061420606e-07),
      polynomial(eta, 0.00064943415638, 0.00022947209362, -0.0004691894944, 0.00026772063206,
                 -7.5618016719e-05, -2.3965051139e-07, 1.1082654115e-05, -5.674952827e-06, 1.4230900732e-06),
      polynomial(eta, -0.000861888291, 0.000784039222, -0.00029907248, -1.46384526e-06, 6.64149822e-05,
                 -3.96836505e-05),
      polynomial(eta, -0.0003367986, -6.972814e-05, 0.0002772753, -0.0001993257));
  const double rest = exp(-deviance) / (root_of_turn * sqrt(a)) * sum;
  return upper ? erfc(z) / 2 + rest : erfc(-z) / 2 - rest;
}

/// 8.7.1, for an `a` at which the density has not vanished.
CUPRIC_INLINE double gamma_series(double a, double x) {
  double sum = 1, term = 1;
#ifdef __CUDA_ARCH__
  for (int k = 1; term > sum * limits<double>::epsilon / 4; ++k) sum += term *= x / (a + k);
#else
  // Four terms share a division and a branch.
  for (double k = 1; term > sum * limits<double>::epsilon / 4; k += 4) {
    const double fourth = a + (k + 3), last_two = (a + (k + 2)) * fourth,
                 last_three = (a + (k + 1)) * last_two;
    const double share = x / ((a + k) * last_three);
    sum += term * (share * (last_three + x * (last_two + x * (fourth + x))));
    term *= share * x * x * x;
  }
#endif
  return sum;
}

CUPRIC_OUT_OF_LINE double gamma_tail(double a, double x, bool upper) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || is_infinite(a)))) return limits<double>::not_a_number;
  if (a == 0 || is_infinite(x)) return upper ? 0 : 1;
  if (x == 0 || is_infinite(a)) return upper ? 1 : 0;
  if (a >= 200 && fabs(x - a) < 0.3 * a) return gamma_tail_near_mean(a, x, upper);
  if (upper && a < 1 && x < 1.1)
    return complement_of_series(a * log(x) - log_gamma_rise(1, a), a, [&](int k) { return -x / k; });

  const bool is_above = x >= fmax(a, 1.1);
  double tail = poisson_density(a, x);
  if (tail > 0 && is_above) {
    // The even part of 8.9.2.
    tail *= a / moderate_continued_fraction(x - a + 1, [&](int k) {
              return fraction_term{k * (a - k), x - a + (2 * k + 1)};
            });
  } else if (tail > 0) {
    tail = fmin(tail * gamma_series(a, x), 1.0);
  }
  return is_above == upper ? tail : 1 - tail;
}

/// x^a (1 - x)^b / beta(a, b) over the continued fraction of DiDonato and Morris (1992), for x below the
/// mean. `y` is 1 - x, and `gap` is a - (a + b) x.
CUPRIC_INLINE double beta_tail_by_fraction(double power, double a, double b, double x, double y, double gap) {
  if (power == 0) return 0;
  return power / continued_fraction(a / (a + 1) * (gap + 1), [&](int k) {
           const double odd = a + (2 * k - 1), shared = k * ((b - k) * x / odd);
           return fraction_term{(a + (k - 1)) / odd * ((a + b + (k - 1)) * x) * shared,
                                k + shared + (a + k) / (odd + 2) * (gap + 1 + k * (1 + y))};
         });
}

/// The saddle-point formula of Lugannani and Rice (1980). Its error falls as the 3/2 power of the lesser
/// parameter, while the fraction takes ever more terms.
CUPRIC_INLINE double beta_tail_by_saddle_point(double a, double b, double gap, double deviance) {
  const double spread = sqrt(a / (a + b) * b), w = copysign(sqrt(2 * deviance), -gap);
  const double skew = fabs(w) < 1e-3 ? (b - a) / (a + b) / (3 * spread) : 1 / w + spread / gap;
  return erfc(-w * root_of_half) / 2 + exp(-deviance) / root_of_turn * skew;
}

CUPRIC_OUT_OF_LINE double beta_tail(double a, double b, double x) {
  if (!(a >= 0 && b >= 0 && x >= 0 && x <= 1) || (a == b && (a == 0 || is_infinite(a))))
    return limits<double>::not_a_number;
  if (x == 0 || x == 1) return fabs(x);
  if (a == 0 || is_infinite(b)) return 1;
  if (b == 0 || is_infinite(a)) return 0;
  // All the mass lies at the ends.
  if (a < 1e-20) return b / (a + b);
  // Either way, it is a step at the mean.
  if (is_infinite(a + b)) a /= 2, b /= 2;

  // The gap cancels near the mean, so it takes in what the sum rounds away.
  const double y = 1 - x, sum = a + b, lost = fmin(a, b) - (sum - fmax(a, b)),
               gap = fma(-sum, x, a) - lost * x;
  const bool is_above = gap + y < x;
  if (is_above && b < 0.25) {
    // 8.17.7, about x = 1.
    return complement_of_series(b * log(y) + log_gamma_rise(a, b) - log_gamma_rise(1, b), b,
                                [&](int k) { return (k - a) * y / k; });
  }
  double power = 0;
  if (fmin(a, b) < stirling_start) {
    power = exp(a * log(x) + b * log1p(-x) - log_beta_in_double(a, b));
  } else {
    const double deviance = poisson_deviance(a, sum * x, -gap) + poisson_deviance(b, sum * y, gap);
    if (fmin(a, b) > 1e9) return beta_tail_by_saddle_point(a, b, gap, deviance);
    power = sqrt(a / sum * b) / root_of_turn *
            exp(stirling_error(sum) - stirling_error(a) - stirling_error(b) - deviance);
  }
  return is_above ? 1 - beta_tail_by_fraction(power, b, a, y, x, -gap)
                  : fmin(beta_tail_by_fraction(power, a, b, x, y, gap), 1.0);
}

// clang-format off
template <real_type T> CUPRIC_INLINE T lower_gamma(T a, T x) { return T(gamma_tail(a, x, false)); }
template <real_type T> CUPRIC_INLINE T upper_gamma(T a, T x) { return T(gamma_tail(a, x, true)); }
template <real_type T> CUPRIC_INLINE T incomplete_beta(T a, T b, T x) { return T(beta_tail(a, b, x)); }
// clang-format on

}  // namespace cupric::detail::math
