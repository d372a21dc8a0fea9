// What cpu_language/extreme_functions.hpp makes g++ call in place of the C library's functions.
#include "cupric/detail/api.hpp"
#include "cupric/detail/cpu_language/extreme.hpp"

extern "C" {
CUPRIC_API float cupric_fminf(float a, float b) noexcept { return cupric::detail::cpu::extreme<false>(a, b); }
CUPRIC_API float cupric_fmaxf(float a, float b) noexcept { return cupric::detail::cpu::extreme<true>(a, b); }
CUPRIC_API double cupric_fmin(double a, double b) noexcept {
  return cupric::detail::cpu::extreme<false>(a, b);
}
CUPRIC_API double cupric_fmax(double a, double b) noexcept {
  return cupric::detail::cpu::extreme<true>(a, b);
}
}
