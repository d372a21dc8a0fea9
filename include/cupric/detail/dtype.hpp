// Element types, and the rules that combine them.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>

#include "cupric/half.hpp"

// name, C++ type, kind
#define CUPRIC_ELEMENT_TYPES(X)              \
  X(boolean, bool, boolean)                  \
  X(int8, std::int8_t, signed_integer)       \
  X(int16, std::int16_t, signed_integer)     \
  X(int32, std::int32_t, signed_integer)     \
  X(int64, std::int64_t, signed_integer)     \
  X(uint8, std::uint8_t, unsigned_integer)   \
  X(uint16, std::uint16_t, unsigned_integer) \
  X(uint32, std::uint32_t, unsigned_integer) \
  X(uint64, std::uint64_t, unsigned_integer) \
  X(float16, cupric::half, real)             \
  X(bfloat16, cupric::bfloat16, real)        \
  X(float32, float, real)                    \
  X(float64, double, real)                   \
  X(complex64, std::complex<float>, complex) \
  X(complex128, std::complex<double>, complex)

namespace cupric::detail {

enum class dtype : std::uint16_t {
#define CUPRIC_ROW(name, type, kind) name,
  CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)
#undef CUPRIC_ROW
  /// No number: what a rule gives for types that it does not take. The values after it are structs.
  none
};

constexpr dtype struct_dtype(int size) { return static_cast<dtype>(static_cast<int>(dtype::none) + size); }

enum class kind : std::uint8_t { boolean, signed_integer, unsigned_integer, real, complex, none };

template <dtype>
struct element_type {};
#define CUPRIC_ROW(name, cxx, kind)  \
  template <>                        \
  struct element_type<dtype::name> { \
    using type = cxx;                \
  };
CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)
#undef CUPRIC_ROW

template <dtype Type>
using type_of = typename element_type<Type>::type;

#define CUPRIC_ROW(name, type, its_kind) kind::its_kind,
inline constexpr kind kinds[] = {CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)};
#undef CUPRIC_ROW
#define CUPRIC_ROW(name, type, kind) sizeof(type),
inline constexpr int sizes[] = {CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)};
#undef CUPRIC_ROW

constexpr kind kind_of(dtype type) { return type < dtype::none ? kinds[static_cast<int>(type)] : kind::none; }
constexpr int number_size(dtype type) { return type < dtype::none ? sizes[static_cast<int>(type)] : 0; }
constexpr bool is_integer(dtype type) {
  return kind_of(type) == kind::signed_integer || kind_of(type) == kind::unsigned_integer;
}
constexpr bool is_complex(dtype type) { return kind_of(type) == kind::complex; }
constexpr bool is_floating(dtype type) { return kind_of(type) == kind::real || is_complex(type); }
constexpr bool is_struct(dtype type) { return type > dtype::none; }
constexpr bool is_short_float(dtype type) { return type == dtype::float16 || type == dtype::bfloat16; }

/// The first type of a kind and size.
constexpr dtype find_dtype(kind wanted, int size) {
  int index = 0;
  while (index < static_cast<int>(dtype::none) && (kinds[index] != wanted || sizes[index] != size)) ++index;
  return static_cast<dtype>(index);
}

constexpr dtype real_part(dtype type) {
  return is_complex(type) ? find_dtype(kind::real, number_size(type) / 2) : type;
}

/// What sums and functions of a type are computed in.
constexpr dtype arithmetic_type(dtype type) { return is_short_float(type) ? dtype::float32 : type; }

template <class T>
inline constexpr dtype dtype_of = dtype::none;
#define CUPRIC_ROW(name, type, kind) \
  template <>                        \
  inline constexpr dtype dtype_of<type> = dtype::name;
CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)
#undef CUPRIC_ROW
// `long long` and `char` are other names for types in the table.
template <std::integral T>
inline constexpr dtype dtype_of<T> =
    find_dtype(std::is_signed_v<T> ? kind::signed_integer : kind::unsigned_integer, sizeof(T));

// As integers, or nvcc would try the operator for arrays, which asks this again.
template <class T>
concept number = (static_cast<int>(dtype_of<std::remove_cvref_t<T>>) != static_cast<int>(dtype::none));

/// 0 for bool, then integers, reals and complex numbers.
constexpr int generality(dtype type) {
  return type == dtype::boolean ? 0 : is_integer(type) ? 1 : is_complex(type) ? 3 : 2;
}

/// The array API standard's table, completed by NumPy's, except that an integer never widens a float.
constexpr dtype promote(dtype a, dtype b) {
  if (a == b) return a;
  if (kind_of(a) == kind::none || kind_of(b) == kind::none) return dtype::none;
  if (generality(a) < generality(b)) return promote(b, a);
  if (b == dtype::boolean || (is_floating(a) && is_integer(b))) return a;
  if (is_complex(a)) return real_part(b) == dtype::float64 ? dtype::complex128 : a;
  if (is_short_float(a) && is_short_float(b)) return dtype::float32;
  if (kind_of(a) == kind_of(b)) return number_size(a) > number_size(b) ? a : b;
  if (kind_of(a) == kind::unsigned_integer) return promote(b, a);
  if (number_size(a) > number_size(b)) return a;
  return b == dtype::uint64 ? dtype::float64 : find_dtype(kind::signed_integer, 2 * number_size(b));
}

/// A scalar never widens an array of its own or a more general kind.
constexpr dtype promote_with_scalar(dtype array, dtype scalar) {
  return kind_of(array) != kind::none && generality(scalar) <= generality(array) ? array
                                                                                 : promote(array, scalar);
}

}  // namespace cupric::detail
