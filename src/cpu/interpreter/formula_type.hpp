// The types that device/math/ computes each number type in.
#pragma once

#include "cupric/detail/dtype.hpp"
#include "device/math/operations.cuh"

namespace cupric::detail::cpu {

template <class T>
struct in_formulas {
  using type = T;
};
template <class T>
struct in_formulas<std::complex<T>> {
  using type = math::complex<T>;
};
template <dtype Type>
using formula_type = typename in_formulas<type_of<Type>>::type;

}  // namespace cupric::detail::cpu
