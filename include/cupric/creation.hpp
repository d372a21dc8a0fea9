// New arrays, on the current device. The `_like` forms use their operand's shape and device.
#pragma once

#include <array>
#include <initializer_list>
#include <vector>

#include "cupric/array.hpp"

namespace cupric {

struct linspace_options {
  bool endpoint = true;
};

struct eye_options {
  /// Which diagonal holds the ones: positive is above the main one.
  detail::optional_index k = 0;
};

namespace detail {

CUPRIC_API handle make_empty(dtype type, const shape& extents, device on);
/// Fills it at once, where the next four give arrays that are pending.
handle make_full(dtype type, const shape& extents, device on, const scalar& value);
CUPRIC_API handle make_constant(dtype type, const shape& extents, device on, const scalar& value);
CUPRIC_API handle make_range(dtype type, const scalar& start, const scalar& stop, const scalar& step);
CUPRIC_API handle make_linspace(dtype type, const scalar& start, const scalar& stop, std::int64_t count,
                                bool endpoint);
CUPRIC_API handle make_eye(dtype type, const shape& extents, std::int64_t diagonal);
CUPRIC_API handle make_from_host(dtype type, const void* elements, std::size_t count, const shape& extents);

/// `Chosen`, unless the caller named no type.
template <class Chosen, class Default>
using chosen_t = std::conditional_t<std::is_void_v<Chosen>, Default, Chosen>;

template <class Range>
using host_element_t = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>;

template <class T>
concept real_number = number<T> && !is_complex(dtype_of<T>);

/// A signed 0 or step beside a `size_t` still means integers, though those two promote to double.
template <class... T>
using range_element_t =
    type_of<(std::is_integral_v<T> && ...) && is_floating(common_dtype<T...>()) ? dtype::int64
                                                                                : common_dtype<T...>()>;

template <class... T>
using linspace_element_t = std::conditional_t<(std::is_integral_v<T> && ...), float, range_element_t<T...>>;

}  // namespace detail

/// The elements are unspecified until written.
template <class T = float>
[[nodiscard]] array<T> empty(const shape& extents) {
  return detail::access::make<array<T>>(
      detail::make_empty(detail::stored_dtype<T>, extents, current_device()));
}

/// Without a `T`, the elements have the value's type.
template <class T = void, detail::element Value, class Element = detail::chosen_t<T, Value>>
  requires detail::fits<Value, Element>
[[nodiscard]] array<Element> full(const shape& extents, Value value) {
  return detail::access::make<array<Element>>(detail::make_constant(
      detail::stored_dtype<Element>, extents, current_device(), CUPRIC_PASS(value).value));
}

template <class T = float>
[[nodiscard]] array<T> zeros(const shape& extents) {
  if constexpr (detail::number<T>) {
    return full<T>(extents, false);
  } else {
    return full(extents, detail::bit_cast<T>(std::array<char, sizeof(T)>()));
  }
}

template <class T = float>
[[nodiscard]] array<T> ones(const shape& extents) {
  return full<T>(extents, true);
}

template <class T = void, operand X>
[[nodiscard]] auto empty_like(const X& x) {
  const device_scope on(x.device());
  return empty<detail::chosen_t<T, element_t<X>>>(x.shape());
}

template <class T = void, operand X, detail::element Value>
  requires detail::fits<Value, detail::chosen_t<T, element_t<X>>>
[[nodiscard]] auto full_like(const X& x, Value value) {
  const device_scope on(x.device());
  return full<detail::chosen_t<T, element_t<X>>>(x.shape(), value);
}

template <class T = void, operand X>
[[nodiscard]] auto zeros_like(const X& x) {
  const device_scope on(x.device());
  return zeros<detail::chosen_t<T, element_t<X>>>(x.shape());
}

template <class T = void, operand X>
[[nodiscard]] auto ones_like(const X& x) {
  return full_like<T>(x, true);
}

/// `start`, `start + step`, ... short of `stop` by more than rounding. Without a `T`, the arguments' types
/// promote.
template <class T = void, detail::real_number Start, detail::real_number Stop,
          detail::real_number Step = Stop, class Common = detail::range_element_t<Start, Stop, Step>,
          class Element = detail::chosen_t<T, Common>>
  requires detail::fits<Common, Element>
[[nodiscard]] array<Element> arange(Start start, Stop stop, Step step = Step(1)) {
  return detail::access::make<array<Element>>(
      detail::make_range(detail::dtype_of<Element>, start, stop, step));
}

template <class T = void, detail::real_number Stop>
[[nodiscard]] auto arange(Stop stop) -> decltype(arange<T>(stop, stop)) {
  return arange<T>(Stop(0), stop);
}

/// `count` evenly spaced values, computed in double. Without a `T`, the ends' types promote, and integers
/// give float.
template <class T = void, detail::number Start, detail::number Stop, detail::integer Count,
          class Element = detail::chosen_t<T, detail::linspace_element_t<Start, Stop>>>
  requires(detail::is_floating(detail::dtype_of<Element>) && detail::fits<Start, Element> &&
           detail::fits<Stop, Element>)
[[nodiscard]] array<Element> linspace(Start start, Stop stop, Count count, linspace_options options = {}) {
  return detail::access::make<array<Element>>(detail::make_linspace(
      detail::dtype_of<Element>, start, stop, detail::to_int64(count), options.endpoint));
}

template <class T = float, detail::integer Rows, detail::integer Columns>
[[nodiscard]] array<T> eye(Rows rows, Columns columns, eye_options options = {}) {
  return detail::access::make<array<T>>(
      detail::make_eye(detail::dtype_of<T>, {rows, columns}, options.k.value));
}

template <class T = float, detail::integer Rows>
[[nodiscard]] array<T> eye(Rows rows, eye_options options = {}) {
  return eye<T>(rows, rows, options);
}

/// Copies a contiguous range, in row-major order. One extent may be -1.
template <class T = void, class Range, class Element = detail::host_element_t<Range>>
  requires(std::is_void_v<T> || std::is_same_v<T, Element>)
[[nodiscard]] array<Element> from_host(const Range& host, const shape& extents) {
  static_assert(detail::is_flat_range<Range>(),
                "this is not a contiguous range: write reshape(from_host(matrix), shape), or pass a "
                "std::span of its memory");
  return detail::access::make<array<Element>>(
      detail::make_from_host(detail::stored_dtype<Element>, std::data(host), std::size(host), extents));
}

template <class T = void, class Range, class Element = detail::host_element_t<Range>>
  requires(!detail::shaped_host<Range> && (std::is_void_v<T> || std::is_same_v<T, Element>))
[[nodiscard]] array<Element> from_host(const Range& host) {
  return cupric::from_host<T, Range>(host, -1);
}

/// Copies an Eigen matrix or expression, or an mdspan, with its shape. Eigen's vectors have one axis.
template <class T = void, detail::shaped_host Host,
          class Element = std::remove_const_t<typename Host::value_type>>
  requires(std::is_void_v<T> || std::is_same_v<T, Element>)
[[nodiscard]] array<Element> from_host(const Host& host) {
  array<Element> result = empty<Element>(detail::host_shape(host));
  result.copy_from(host);
  return result;
}

template <class T>
[[nodiscard]] array<T> from_host(std::initializer_list<T> host, const shape& extents = -1) {
  return from_host(std::span(host.begin(), host.size()), extents);
}

template <std::same_as<std::vector<bool>> Bits>
[[nodiscard]] array<bool> from_host(const Bits& host, const shape& extents = -1) {
  const std::vector<detail::deferred<unsigned char, Bits>> bytes(host.begin(), host.end());
  return detail::access::make<array<bool>>(
      detail::make_from_host(detail::dtype::boolean, bytes.data(), bytes.size(), extents));
}

}  // namespace cupric
