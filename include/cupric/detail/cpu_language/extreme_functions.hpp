// The C library's `fmin` and `fmax` may give either zero, so these stand in for them. Arm's instructions need
// no help.
#pragma once
// A program may then define its own with no `noexcept`, as the `helper_math.h` of NVIDIA's samples does.
#pragma GCC system_header

#include "cupric/detail/cpu_language/extreme.hpp"
#include "cupric/detail/global_math.hpp"

#if defined(__clang__) && !defined(__aarch64__)
#define CUPRIC_EXTREME(name, T, is_greatest)                              \
  __attribute__((enable_if(true, ""))) inline T name(T a, T b) noexcept { \
    return cupric::detail::cpu::extreme<is_greatest>(a, b);               \
  }
CUPRIC_EXTREME(fminf, float, false)
CUPRIC_EXTREME(fmaxf, float, true)
CUPRIC_EXTREME(fmin, float, false)
CUPRIC_EXTREME(fmax, float, true)
CUPRIC_EXTREME(fmin, double, false)
CUPRIC_EXTREME(fmax, double, true)
#undef CUPRIC_EXTREME
#elif !defined(__aarch64__)
extern "C" {
float fminf(float, float) noexcept __asm__("cupric_fminf");
float fmaxf(float, float) noexcept __asm__("cupric_fmaxf");
double fmin(double, double) noexcept __asm__("cupric_fmin");
double fmax(double, double) noexcept __asm__("cupric_fmax");
}
#endif
