#pragma once

#include <cstddef>

#include "cupric/array.hpp"

namespace cupric {
namespace detail {

CUPRIC_API handle field_of(const argument& x, dtype type, std::size_t offset);

}  // namespace detail

/// One field of each struct: `field(particles, &particle::mass)`. More members lead into nested structs.
/// An array gives a view, which shares its data.
template <operand X, class... Members>
  requires(sizeof...(Members) > 0 && (std::is_member_object_pointer_v<Members> && ...))
[[nodiscard]] auto field(X&& x, Members... members) {
  // Only addresses are taken, so the struct needs no constructor.
  union unconstructed {
    unconstructed() {}
    element_t<X> whole;
  } sample;
  auto& member = (sample.whole.*....*members);
  using type = std::remove_cvref_t<decltype(member)>;
  const auto offset = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&sample);
  return detail::access::make<std::conditional_t<detail::stored_operand<X>, view<type>, expr<type>>>(
      detail::field_of(CUPRIC_PASS(x), detail::stored_dtype<type>, static_cast<std::size_t>(offset)));
}

}  // namespace cupric
