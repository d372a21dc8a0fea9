#pragma once

#include <cfenv>

namespace cupric::detail::cpu {

/// Runs `compute`, and says whether none of its arithmetic overflowed or underflowed. It must call its loops
/// through pointers, which keeps the compiler from moving them past the test.
template <class Compute>
bool stays_in_range(const Compute& compute) {
  constexpr int flags = FE_OVERFLOW | FE_UNDERFLOW;
  compute();
  if (std::fetestexcept(flags) == 0) return true;
  // Earlier work may have raised the flag. Clearing it every time would cost more than this second try.
  std::feclearexcept(flags);
  compute();
  return std::fetestexcept(flags) == 0;
}

}  // namespace cupric::detail::cpu
