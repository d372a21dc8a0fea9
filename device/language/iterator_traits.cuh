// What CUB takes from <iterator> and <type_traits> in early releases of CUDA 12, where it expects a host's
// library.
#pragma once

#include "device/language/standard_types.cuh"

namespace std {

// clang-format off
template <class Iterator> struct iterator_traits {
  using value_type = typename Iterator::value_type;
  using reference = typename Iterator::reference;
  using pointer = typename Iterator::pointer;
  using difference_type = typename Iterator::difference_type;
};
template <class T> struct iterator_traits<T*> {
  using value_type = remove_cv_t<T>;
  using reference = T&;
  using pointer = T*;
  using difference_type = ptrdiff_t;
};

template <class T> struct is_volatile : bool_constant<is_same_v<T, volatile T>> {};
// clang-format on

}  // namespace std
