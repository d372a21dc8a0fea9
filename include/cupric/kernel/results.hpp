// How the several results of a function are stored in one element. This header is also device code.
#pragma once

// Under NVRTC, early releases of CUDA 12 would answer with libcu++'s.
#ifndef __CUDACC_RTC__
#include <tuple>
#endif

#include "cupric/detail/portable.hpp"

namespace cupric::detail {

template <class First, class... Rest>
struct results {
  First first;
  results<Rest...> rest;
};

template <class Last>
struct results<Last> {
  Last first;
};

template <class T>
inline constexpr int result_count = 0;
template <class... T>
inline constexpr int result_count<results<T...>> = sizeof...(T);

/// What a function returned, as the element that holds it.
template <class Element, int Position = 0, class Returned>
CUPRIC_INLINE Element stored_result(const Returned& returned) {
  if constexpr (result_count<Element> == 0) {
    return returned;
  } else if constexpr (result_count<Element> == 1) {
    return {std::get<Position>(returned)};
  } else {
    return {std::get<Position>(returned), stored_result<decltype(Element::rest), Position + 1>(returned)};
  }
}

}  // namespace cupric::detail
