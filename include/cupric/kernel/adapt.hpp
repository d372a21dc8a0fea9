// Structs whose members are arrays.
#pragma once

#include "cupric/detail/kernel_arguments.hpp"

namespace cupric {
namespace detail {

/// Throws unless the array can be that member, counted from 0.
CUPRIC_API void check_member(const handle& array, const kernel_parameter& member, const std::type_info& owner,
                             int position);

/// Initialising a member from it checks what the member will be given.
template <class Form>
struct member_check {
  static typename Form::type make(capture_writer& next, const std::type_info& /*owner*/, int /*position*/) {
    next.arrays += Form::arrays, next.values += Form::bytes;
    // Only its type matters.
    return bit_cast<typename Form::type>(std::array<std::byte, sizeof(typename Form::type)>{});
  }
};

template <class Number>
  requires std::is_arithmetic_v<Number>
struct member_check<value_form<Number>> {
  static member_check make(capture_writer& next, const std::type_info& /*owner*/, int /*position*/) {
    return {*reinterpret_cast<Number*>(std::exchange(next.values, next.values + value_form<Number>::bytes))};
  }

  template <class Member>
    requires std::is_convertible_v<number_member<Number>, Member>
  operator Member() const {
    return scalar_as<Member>(value);
  }

  Number value;
};

template <class T>
struct member_check<array_form<T>> {
  static member_check make(capture_writer& next, const std::type_info& owner, int position) {
    return {*next.arrays++, owner, position};
  }

  template <class Element, int Rank>
  operator span<Element, Rank>() const {
    return checked<span<Element, Rank>, Element>();
  }
  template <class Element>
  operator Element*() const {
    return checked<Element*, Element>();
  }

  template <class Member, class Element>
  Member checked() const {
    static_assert(std::is_same_v<const Element, const T>,
                  "the array's element type differs from the member's: convert it with cupric::astype");
    static_assert(std::is_const_v<Element> || !std::is_const_v<T>,
                  "an expr is read-only: give the member const elements, or store the value in an array");
    check_member(given.array, parameter_traits<Member>::description, owner, position);
    given.writes = !std::is_const_v<Element>;
    return {};
  }

  captured_array& given;
  const std::type_info& owner;
  int position;
};

}  // namespace detail

/// What `adapt` gives: a `Struct` for device code, which owns the arrays that its members are views of.
template <class Struct, class... Members>
class adapted {
 public:
  template <class... X>
  explicit adapted(std::in_place_t, X&&... members) : members_(std::in_place, std::forward<X>(members)...) {
    [[maybe_unused]] detail::capture_writer next{members_.arrays.data(), members_.values.data()};
    [[maybe_unused]] int position = 0;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
    static_cast<void>(Struct{detail::member_check<Members>::make(next, typeid(Struct), position++)...});
#pragma GCC diagnostic pop
  }

 private:
  friend detail::struct_form<Struct, Members...>;

  detail::captures<Members...> members_;
};

/// A struct of device code, from its members in order, to pass to a kernel or to capture. An array or an
/// expression serves a member that is a `span` or a pointer, as it would serve such a parameter.
template <class Struct, class... X>
[[nodiscard]] auto adapt(X&&... members) {
  static_assert(std::is_aggregate_v<Struct> && std::is_trivially_copyable_v<Struct>,
                "adapt fills in a plain struct, with public members and no constructor");
  return adapted<Struct, detail::form_of<X>...>(std::in_place, std::forward<X>(members)...);
}

}  // namespace cupric
