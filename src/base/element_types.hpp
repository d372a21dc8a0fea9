// Element types at run time.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "cupric/detail/handle.hpp"

namespace cupric::detail {

inline constexpr int number_type_count = static_cast<int>(dtype::none);

inline int byte_size(dtype type) {
  return is_struct(type) ? static_cast<int>(type) - number_type_count : number_size(type);
}

/// For a struct, the largest power of two up to 16 that divides its size.
inline int alignment_of(dtype type) {
  const int size = byte_size(real_part(type));
  return size % 16 == 0 ? 16 : size & -size;
}

/// How many binary digits a value has, or each part of a complex one. The sign does not count.
int significant_bits(dtype type);
/// These two take a floating type.
double largest_finite(dtype type);
double epsilon_of(dtype type);

/// NumPy's name for the type.
std::string to_text(dtype type);

/// Calls `visitor.operator()<T>()` with the C++ type of a number type.
template <class Visitor>
decltype(auto) visit_number_type(dtype type, Visitor&& visitor) {
  switch (type) {
#define CUPRIC_ROW(name, cxx, kind) \
  case dtype::name: return visitor.template operator()<cxx>();
    CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)
#undef CUPRIC_ROW
    default: __builtin_unreachable();
  }
}

/// Storage for one number of any type.
using number_bytes = std::array<std::byte, 16>;

/// A scalar as an element of `type`, whose kind is at least as general. Throws if it is out of range.
number_bytes encode(const scalar& value, dtype type);

std::string to_text(const scalar& value);

/// Holds an integer scalar of any type, and the difference of two.
__extension__ using int128 = __int128;
int128 exact_integer(const scalar& value);
scalar integer_scalar(int128 value);

}  // namespace cupric::detail
