// Binary searches of a tile of values.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "device/math/order.cuh"

namespace cupric::detail::cpu {

/// `math::insertion_point` of several values in step, so that their loads overlap and nothing branches.
template <bool AfterEquals, class T>
void search_values(std::int64_t* out, const T* sorted, std::int64_t length, const T* values, int count) {
  constexpr int ways = 8;
  const auto goes_before = [&](std::int64_t position, T value) {
    return math::goes_before<AfterEquals>(sorted[position], value);
  };
  int done = 0;
  for (std::int64_t last = 0; done + ways <= count; done += ways) {
    // Values that ascend mostly lie a little after the last.
    constexpr std::int64_t nearby = 32;
    const auto [least, greatest] = std::pair(values[done], values[done + ways - 1]);
    bool is_near = (last == 0 || goes_before(last - 1, least)) &&
                   (last + nearby >= length || !goes_before(last + nearby, greatest));
    for (int k = 1; is_near && k < ways; ++k)
      is_near = !math::comes_before(values[done + k], values[done + k - 1]);
    if (is_near) {
      for (int k = 0; k < ways; ++k) {
        while (last < length && goes_before(last, values[done + k])) ++last;
        out[done + k] = last;
      }
      continue;
    }
    std::array<std::int64_t, ways> first{};
    for (std::int64_t left = length; left > 1; left -= left / 2) {
#pragma GCC unroll 8
      for (int k = 0; k < ways; ++k)
        first[k] += left / 2 & -std::int64_t{goes_before(first[k] + left / 2 - 1, values[done + k])};
    }
    for (int k = 0; k < ways; ++k) out[done + k] = last = first[k] + goes_before(first[k], values[done + k]);
  }
  for (; done < count; ++done) out[done] = math::insertion_point<AfterEquals>(sorted, length, values[done]);
}

}  // namespace cupric::detail::cpu
