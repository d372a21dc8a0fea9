// The rest of <type_traits>, <utility> and <iterator> that templates of kernels commonly use.
#pragma once

#include "device/language/standard_types.cuh"

namespace std {

// clang-format off
template <class...> using void_t = void;
template <class T> using underlying_type_t = __underlying_type(T);
template <class T> using make_signed_t =
    conditional_t<sizeof(T) == 1, int8_t, conditional_t<sizeof(T) == 2, int16_t, conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;
template <class T> struct make_signed : type_identity<make_signed_t<T>> {};
template <class T> struct make_unsigned : type_identity<make_unsigned_t<T>> {};
template <class T> struct decay : type_identity<decay_t<T>> {};

template <class T> struct is_void : is_same<remove_cv_t<T>, void> {};
template <class T> struct is_reference : bool_constant<!is_same_v<T, remove_reference_t<T>>> {};
template <class T> struct is_class : bool_constant<__is_class(T)> {};
template <class T> struct is_empty : bool_constant<__is_empty(T)> {};
template <class Base, class T> struct is_base_of : bool_constant<__is_base_of(Base, T)> {};
template <class From, class To> struct is_convertible : bool_constant<__is_convertible_to(From, To)> {};

template <class T> constexpr bool is_void_v = is_void<T>::value;
template <class T> constexpr bool is_reference_v = is_reference<T>::value;
template <class T> constexpr bool is_class_v = is_class<T>::value;
template <class T> constexpr bool is_empty_v = is_empty<T>::value;
template <class Base, class T> constexpr bool is_base_of_v = is_base_of<Base, T>::value;
template <class From, class To> constexpr bool is_convertible_v = is_convertible<From, To>::value;

// CUB names these in CUDA 12.
struct random_access_iterator_tag {};
class ostream;

template <class T, T... Values> struct integer_sequence {
  static constexpr size_t size() { return sizeof...(Values); }
};
template <class T, size_t Count, T... Later> struct __counted : __counted<T, Count - 1, Count - 1, Later...> {};
template <class T, T... Values> struct __counted<T, 0, Values...> : type_identity<integer_sequence<T, Values...>> {};
template <class T, T Count> using make_integer_sequence = typename __counted<T, Count>::type;
template <size_t... Values> using index_sequence = integer_sequence<size_t, Values...>;
template <size_t Count> using make_index_sequence = make_integer_sequence<size_t, Count>;
// clang-format on

}  // namespace std
