// `cuda::std`, for programs that cannot see the toolkit's: the host's own library under that name.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace cuda::std {

using namespace ::std;

// These three often are a kernel's parameters, whose types must have the same names and layouts on the GPU.

template <class T, size_t Size>
struct array : ::std::array<T, Size> {};
template <class T, class... Others>
array(T, Others...) -> array<T, 1 + sizeof...(Others)>;

template <class T, size_t Extent = dynamic_extent>
struct span : ::std::span<T, Extent> {
  using ::std::span<T, Extent>::span;
  template <class Other, size_t OtherExtent>
  constexpr span(const ::std::span<Other, OtherExtent>& other) : ::std::span<T, Extent>(other) {}
};
template <class T>
span(T*, size_t) -> span<T>;
template <class T, size_t Size>
span(T (&)[Size]) -> span<T, Size>;

template <class T>
struct alignas(2 * sizeof(T)) complex : ::std::complex<T> {
  using ::std::complex<T>::complex;
  constexpr complex(const ::std::complex<T>& value = {}) : ::std::complex<T>(value) {}
};

}  // namespace cuda::std

template <class T, std::size_t Size>
struct std::tuple_size<cuda::std::array<T, Size>> : std::integral_constant<std::size_t, Size> {};
template <std::size_t Index, class T, std::size_t Size>
struct std::tuple_element<Index, cuda::std::array<T, Size>> : std::type_identity<T> {};
