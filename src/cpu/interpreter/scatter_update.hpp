// How a scatter combines a value with the element that it reaches.
#pragma once

#include <cmath>

#include "device/math/complex.cuh"
#include "device/math/reducers.cuh"
#include "expr/graph/node_kinds.hpp"

namespace cupric::detail::cpu {

/// `math::extreme_in_type` with a branch only for ties and NaN, since which number wins is hard to predict.
template <bool Greater, class T>
T updated_extreme(T element, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::islessgreater(element, value)) [[likely]]
      return (Greater ? element < value : value < element) ? value : element;
  }
  return math::extreme_in_type<Greater>(element, value);
}

/// Calls `use` with the function from an element and a value to the new element. The mode is not `store`.
template <class T>
void with_scatter_update([[maybe_unused]] scatter_mode mode, auto use) {
  if constexpr (!complex_math::is_complex_number<T>) {
    if (mode == scatter_mode::max) return use([](T a, T b) { return updated_extreme<true>(a, b); });
    if (mode == scatter_mode::min) return use([](T a, T b) { return updated_extreme<false>(a, b); });
  }
  use([](T a, T b) { return math::sum_in_type(a, b); });
}

}  // namespace cupric::detail::cpu
