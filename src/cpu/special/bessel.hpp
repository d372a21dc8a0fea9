// The CPU's Bessel functions of the first and second kinds. As overloads they take the place of the templates
// in device/math/special/bessel.cuh, from which they start.
#pragma once

namespace cupric::detail::math {

#define CUPRIC_BESSEL(name)       \
  double bessel_##name(double x); \
  inline float bessel_##name(float x) { return static_cast<float>(bessel_##name(static_cast<double>(x))); }
CUPRIC_BESSEL(j0)
CUPRIC_BESSEL(j1)
CUPRIC_BESSEL(y0)
CUPRIC_BESSEL(y1)
#undef CUPRIC_BESSEL

}  // namespace cupric::detail::math
