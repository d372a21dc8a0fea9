#include "base/element_types.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail {
namespace {

[[noreturn]] void throw_out_of_range(const scalar& value, dtype type) {
  throw error(concat("the scalar ", value, " is out of range for ", type,
                     "; convert the array to a wider type with cupric::astype"));
}

template <class Real>
Real to_real(const scalar& value, double part, dtype type) {
  const auto narrowed = static_cast<Real>(part);
  if (std::isinf(static_cast<double>(narrowed)) && !std::isinf(part)) throw_out_of_range(value, type);
  return narrowed;
}

template <class T>
T to_element(const scalar& value) {
  constexpr dtype type = dtype_of<T>;
  const bool is_negative = kind_of(value.type) == kind::signed_integer && value.real < 0;
  const auto as_signed = static_cast<std::int64_t>(value.bits);
  if constexpr (type == dtype::boolean) {
    return value.real != 0 || value.imaginary != 0;
  } else if constexpr (is_integer(type)) {
    const bool in_range = is_negative
                              ? as_signed >= static_cast<std::int64_t>(std::numeric_limits<T>::min())
                              : value.bits <= static_cast<std::uint64_t>(std::numeric_limits<T>::max());
    if (!in_range) throw_out_of_range(value, type);
    return static_cast<T>(value.bits);
  } else if constexpr (is_complex(type)) {
    using part = typename T::value_type;
    return {to_real<part>(value, value.real, type), to_real<part>(value, value.imaginary, type)};
  } else if (type != dtype::float16 && is_integer(value.type)) {
    // Not through double, which would round twice.
    return is_negative ? static_cast<T>(as_signed) : static_cast<T>(value.bits);
  } else {
    return to_real<T>(value, value.real, type);
  }
}

}  // namespace

int significant_bits(dtype type) {
  switch (real_part(type)) {
    case dtype::boolean: return 1;
    case dtype::float16: return 11;
    case dtype::bfloat16: return 8;
    case dtype::float32: return 24;
    case dtype::float64: return 53;
    default: return 8 * byte_size(type) - (kind_of(type) == kind::signed_integer);
  }
}

double largest_finite(dtype type) {
  switch (real_part(type)) {
    case dtype::float16: return 65504;
    case dtype::bfloat16: return 0x1.fep127;
    case dtype::float32: return std::numeric_limits<float>::max();
    default: return std::numeric_limits<double>::max();
  }
}

double epsilon_of(dtype type) { return std::ldexp(1.0, 1 - significant_bits(type)); }

std::string to_text(dtype type) {
  if (is_struct(type)) return concat(byte_size(type), "-byte struct");
#define CUPRIC_ROW(name, ...) #name,
  static constexpr std::array names{CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)};
#undef CUPRIC_ROW
  return type == dtype::boolean ? "bool" : names.at(static_cast<int>(type));
}

number_bytes encode(const scalar& value, dtype type) {
  number_bytes bytes{};
  visit_number_type(type, [&]<class T>() {
    const T element = to_element<T>(value);
    std::memcpy(bytes.data(), &element, sizeof element);
  });
  return bytes;
}

std::string to_text(const scalar& value) {
  switch (kind_of(value.type)) {
    case kind::signed_integer: return to_text(static_cast<std::int64_t>(value.bits));
    case kind::real: return to_text(value.real);
    case kind::complex: return concat('(', value.real, ", ", value.imaginary, ')');
    default: return to_text(value.bits);
  }
}

int128 exact_integer(const scalar& value) {
  return kind_of(value.type) == kind::signed_integer ? int128{static_cast<std::int64_t>(value.bits)}
                                                     : int128{value.bits};
}

scalar integer_scalar(int128 value) {
  return value < 0 ? scalar(static_cast<std::int64_t>(value)) : scalar(static_cast<std::uint64_t>(value));
}

}  // namespace cupric::detail
