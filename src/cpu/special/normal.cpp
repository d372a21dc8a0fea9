// The error function's relatives that the C library lacks. Each table is of the polynomial that interpolates
// its function at the Chebyshev nodes of its range.
#include "device/math/special/normal.cuh"

#include <boost/math/special_functions/erf.hpp>
#include <numbers>

#include "cpu/special/estrin.hpp"

namespace cupric::detail::math {
namespace {

/// Boost would otherwise compute in long double.
constexpr boost::math::policies::policy<boost::math::policies::promote_double<false>> in_double;

/// exp(factor x^2) for a factor that is a power of two. It takes in what the square rounds away.
double exp_of_square(double x, double factor) {
  const double square = x * x, value = exp(factor * square);
  return is_finite(square) ? value * (1 + factor * fma(x, x, -square)) : value;
}

/// For x from 0 up. The table is of (x + 1/2) erfcx(x).
double scaled_erfc_of_positive(double x) {
  // clang-format off
  static constexpr std::array terms{
      0.6164975593127763, -0.06981055842028125, 0.007689826051305081, 0.0340485271273431,
      -0.05051953301792647, 0.04686641749932586, -0.033165182910251834, 0.0185837577659216,
      -0.00809886698996213, 0.0025159850162743474, -0.00037888685709194423, -9.962850206092407e-05,
      7.531155892581035e-05, -1.2199058971039975e-05, -5.612570177224829e-06, 2.8536197868466286e-06,
      1.4902980276613844e-07, -4.109010327406522e-07, 3.5559562140052115e-08, 5.341721463372293e-08,
      -8.178691991062384e-09, -6.272412701927759e-09, 7.856076819159532e-10, 4.827704112741432e-10};
  // clang-format on
  return power_series(1 - 8 / (x + 4), terms) / (x + 0.5);
}

/// (3/8)^4, rounded up.
constexpr double least_central_complement = 0.02;

/// erfinv(y), given 1 - y^2 from `least_central_complement` up. The table is of erfinv(y) / y, in the fourth
/// root of that less 11/16. The root keeps the singularity far off, as a logarithm would, and is quicker.
double central_inverse_erf(double y, double complement) {
  // clang-format off
  static constexpr std::array terms{
      1.2517568469202114, -1.456641619574304, 1.0894174516776007, -0.6587093593646116, 0.48287450049396663,
      -0.6020166459604824, 0.8808369550397552, -1.1777670515507799, 1.451562264604083, -1.762801228849963,
      2.212438526278014, -2.8859614199096426, 3.842945353391999, -5.1446607362427645, 6.88346523628146,
      -9.254889069991501, 12.768143360409422, -17.363082340302594, 20.068242586734897, -27.403038666221047,
      72.16853768020559, -100.0753803166512, -72.79285250325101, 103.13840667652865, 608.4281020403506,
      -849.825010585748};
  // clang-format on
  return y * power_series(sqrt(sqrt(complement)) - 0.6875, terms);
}

}  // namespace

double inverse_erf(double x) {
  if (const double complement = (1 - x) * (1 + x); complement >= least_central_complement)
    return central_inverse_erf(x, complement);
  if (fabs(x) < 1) return boost::math::erf_inv(x, in_double);
  return fabs(x) == 1 ? x * limits<double>::highest : limits<double>::not_a_number;
}

double inverse_erfc(double x) {
  if (const double complement = x * (2 - x); complement >= least_central_complement)
    return central_inverse_erf(1 - x, complement);
  return x > 0 && x < 2 ? boost::math::erfc_inv(x, in_double)
         : x < 0        ? limits<double>::not_a_number
                        : inverse_erf(1 - x);
}

double scaled_erfc(double x) {
  if (x < 0) return x < -27 ? limits<double>::highest : 2 * exp_of_square(x, 1) - scaled_erfc(-x);
  return x < 0x1p-27 ? 1 - x * (2 * std::numbers::inv_sqrtpi) : scaled_erfc_of_positive(x);
}

/// In the tails, `erfc` would magnify the rounding of its argument. The table is of (ndtr(x) - 1/2) / x, in
/// x^2.
double normal_cdf(double x) {
  // clang-format off
  static constexpr std::array terms{
      0.39894228040143265, -0.06649038006690386, 0.009973557009983383, -0.0011873282148079404,
      0.00011543468323083616, -9.444639808676774e-06, 6.659316904081042e-07, -4.117308931965184e-08,
      2.2270765391721188e-09, -9.026109904565583e-11};
  // clang-format on
  if (fabs(x) <= 1) return 0.5 + x * power_series(x * x, terms);
  const double tail = scaled_erfc_of_positive(fabs(x) * root_of_half) * exp_of_square(x, -0.5) / 2;
  // A branch on the sign would be hard to predict.
  return (0.5 + copysign(0.5, x)) - copysign(tail, x);
}

double normal_quantile(double x) { return 0 - inverse_erfc(2 * x) * std::numbers::sqrt2; }

}  // namespace cupric::detail::math
