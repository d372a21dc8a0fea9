// From 2 up, the C library's functions spend most of their time on sines and cosines. These take a Taylor
// series from a table, and further out a sine and cosine that do not branch.
#include "cpu/special/bessel.hpp"

#include <numbers>

#include "cpu/special/estrin.hpp"
#include "device/math/special/bessel.cuh"

namespace cupric::detail::math {
namespace {

/// Below this, the C library is quick.
constexpr int table_start = 2;

template <bool SecondKind>
double untabulated(int order, double x) {
  if (SecondKind) return order == 0 ? bessel_y0<double>(x) : bessel_y1<double>(x);
  return order == 0 ? bessel_j0<double>(x) : bessel_j1<double>(x);
}

/// Series about the middles of equal intervals. The terms fall at least as the powers of 1/17, which is the
/// greatest ratio of a step to the distance from the singularity at 0.
template <int Order, bool SecondKind>
class taylor_table {
 public:
  static constexpr int start = table_start, end = 32, per_unit = 4;

  taylor_table() {
    for (int index = 0; auto& a : series_) {
      const double c = middle(index++), other = untabulated<SecondKind>(1 - Order, c);
      a[0] = untabulated<SecondKind>(Order, c);
      a[1] = Order == 0 ? -other : other - a[0] / c;
      // Bessel's equation gives the rest.
      for (int k = 0; k + 2 < std::ssize(a); ++k) {
        const double earlier = (k > 0 ? 2 * c * a[k - 1] : 0) + (k > 1 ? a[k - 2] : 0);
        a[k + 2] = -(c * (k + 1) * (2 * k + 1) * a[k + 1] + (k * k + c * c - Order) * a[k] + earlier) /
                   (c * c * (k + 1) * (k + 2));
      }
    }
  }

  double operator()(double x) const {
    const int index = static_cast<int>((x - start) * per_unit);
    return power_series(x - middle(index), series_[index]);
  }

 private:
  static double middle(int index) { return start + (index + 0.5) / per_unit; }

  std::array<std::array<double, 14>, (end - start) * per_unit> series_{};
};

/// The Taylor series of cos(r), or of sin(r) / r, in r^2. It is long enough for |r| up to pi / 2.
constexpr std::array<double, 12> wave_series(bool is_sine) {
  std::array<double, 12> terms{1};
  for (int k = 1; k < std::ssize(terms); ++k)
    terms[k] = -terms[k - 1] / ((2 * k - 1 + is_sine) * (2 * k + is_sine));
  return terms;
}

/// Up to here, a count of half turns times the first 33 bits of pi is exact.
constexpr double most_reduced = 0x1p20;

template <int Order, bool SecondKind>
double far_out(double x) {
  static constexpr auto cosine = wave_series(false), sine = wave_series(true);
  const auto half_turns = static_cast<int>((x + std::numbers::pi / 2) * std::numbers::inv_pi);
  const double r = x - half_turns * 0x1.921fb544p1 - half_turns * 1.2154201013012384e-10,
               sign = 1 - half_turns % 2 * 2;
  return sign * hankel_expansion<Order, SecondKind, 16>(x, r * power_series(r * r, sine),
                                                        power_series(r * r, cosine));
}

template <int Order, bool SecondKind>
[[gnu::noinline]] double bessel(double x) {
  using table = taylor_table<Order, SecondKind>;
  const double size = SecondKind ? x : fabs(x);
  if (!(size >= table::start && size < most_reduced)) return untabulated<SecondKind>(Order, x);
  static const table series;
  const double value = size < table::end ? series(size) : far_out<Order, SecondKind>(size);
  return Order == 1 ? value * copysign(1.0, x) : value;
}

}  // namespace

double bessel_j0(double x) { return fabs(x) < table_start ? ::j0(x) : bessel<0, false>(x); }
double bessel_j1(double x) { return fabs(x) < table_start ? ::j1(x) : bessel<1, false>(x); }
double bessel_y0(double x) { return fabs(x) < table_start ? ::y0(x) : bessel<0, true>(x); }
double bessel_y1(double x) { return fabs(x) < table_start ? ::y1(x) : bessel<1, true>(x); }

}  // namespace cupric::detail::math
