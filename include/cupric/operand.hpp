// What templates over arrays and expressions are written with.
#pragma once

#include <type_traits>
#include <utility>

#include "cupric/detail/handle.hpp"
#include "cupric/detail/operations.hpp"

// CUDA's 16-bit floats, which kernels take for ours.
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace cupric {

template <class T>
class array;
template <class T>
class view;
template <class T>
class expr;
template <class T>
class selection;

namespace detail {

template <class T>
class readable;

template <class T>
T element_of(const readable<T>&);

template <class T>
void accept_array(const array<T>&);

inline constexpr int largest_struct = 1024;

/// The toolkit's pairs have copy constructors, which only copy their bytes.
template <class T>
concept copied_as_bytes =
    std::is_trivially_copyable_v<T> || std::is_same_v<T, __half2> || std::is_same_v<T, __nv_bfloat162>;

template <class T>
concept plain_struct = std::is_class_v<T> && !number<T> && copied_as_bytes<T> && !std::is_empty_v<T> &&
                       sizeof(T) <= largest_struct && alignof(T) <= 16;

template <class T>
concept element = (number<T> || plain_struct<T>)&&std::is_same_v<T, std::remove_cvref_t<T>>;

template <class T>
using own_spelling = std::conditional_t<std::is_same_v<T, __half>, half,
                                        std::conditional_t<std::is_same_v<T, __nv_bfloat16>, bfloat16, T>>;

/// `long` and `long long` are the same element, and so are CUDA's 16-bit floats and ours.
template <class A, class B>
concept same_element =
    std::is_same_v<own_spelling<A>, own_spelling<B>> || (number<A> && dtype_of<A> == dtype_of<B>);

/// To the library a struct is only so many bytes.
template <class T>
inline constexpr dtype stored_dtype = number<T> ? dtype_of<T> : struct_dtype(sizeof(T));

}  // namespace detail

/// An `array`, `view` or `expr`, or a reference to one.
template <class X>
concept operand = requires(X& x) { detail::element_of(x); };

/// An operand's element type.
template <operand X>
using element_t = decltype(detail::element_of(std::declval<X&>()));

namespace detail {

template <class X>
concept stored_operand = requires(X& x) { accept_array(x); };

template <class X>
concept integer_operand = operand<X> && is_integer(dtype_of<element_t<X>>);

/// An array of indices, or a mask.
template <class X>
concept index_operand = integer_operand<X> || std::is_same_v<element_t<X>, bool>;

template <class X>
concept operand_or_number = operand<X> || number<X>;

/// Operands and scalars, with at least one operand.
template <class... X>
concept broadcastable = (operand_or_number<X> && ...) && (operand<X> || ...);

/// What a function gives that only rearranges: an array of an array, and an expression of an expression.
template <operand X>
using rearranged_t = std::conditional_t<stored_operand<X>, array<element_t<X>>, expr<element_t<X>>>;

template <class X>
inline constexpr dtype element_dtype = dtype_of<std::remove_cvref_t<X>>;
template <operand X>
inline constexpr dtype element_dtype<X> = dtype_of<element_t<X>>;

/// What operands and scalars promote to together.
template <class... X>
constexpr dtype common_dtype() {
  constexpr bool has_operand = (operand<X> || ...);
  dtype common = dtype::boolean;
  ((common = operand<X> || !has_operand ? promote(common, element_dtype<X>) : common), ...);
  ((common = operand<X> ? common : promote_with_scalar(common, element_dtype<X>)), ...);
  return common;
}

/// The elements of an operand, or a scalar's own type.
template <class X>
struct scalar_type {
  using type = std::remove_cvref_t<X>;
};
template <operand X>
struct scalar_type<X> {
  using type = element_t<X>;
};
template <class X>
using scalar_t = typename scalar_type<X>::type;

/// Whether `X`'s elements can be assigned to elements of type `T` with no `astype`.
template <class X, class T>
concept fits = (number<T> && operand_or_number<X> && common_dtype<array<T>, X>() == dtype_of<T>) ||
               (plain_struct<T> && std::is_same_v<scalar_t<X>, T>);

template <operation Op, class... X>
inline constexpr dtype computed_in = operand_type(Op, common_dtype<X...>());

template <operation Op, class... X>
concept applicable = broadcastable<X...> && (computed_in<Op, X...> != dtype::none);

template <operation Op, class... X>
using result_t = expr<type_of<result_type(Op, computed_in<Op, X...>)>>;

/// The door to the private parts of arrays and expressions.
struct access {
  template <class Result>
  static Result make(handle&& value) {
    Result result;
    result.handle_ = std::move(value);
    return result;
  }

  template <class X>
  static argument pass(X&& x) {
    if constexpr (number<X>) {
      return scalar(x);
    } else if constexpr (!operand<X>) {
      return scalar(&x, stored_dtype<scalar_t<X>>);
    } else if constexpr (std::is_same_v<X, expr<element_t<X>>> ||
                         std::is_same_v<X, selection<element_t<X>>>) {
      return x.as_temporary();
    } else {
      return x.whole(std::is_same_v<X, array<element_t<X>>>);
    }
  }
};

}  // namespace detail
}  // namespace cupric

#define CUPRIC_PASS(x) ::cupric::detail::access::pass(static_cast<decltype(x)&&>(x))
