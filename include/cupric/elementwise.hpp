// Element-wise functions and operators. Each broadcasts its operands and gives an `expr`.
#pragma once

#include "cupric/array.hpp"

namespace cupric {
namespace detail {

CUPRIC_API handle select(const argument& condition, const argument& if_true, const argument& if_false,
                         dtype type);

template <operation Op, class... X>
result_t<Op, X...> elementwise(X&&... x) {
  return access::make<result_t<Op, X...>>(apply(Op, computed_in<Op, X...>, {CUPRIC_PASS(x)...}));
}

template <class A, class B>
struct selected : element_type<common_dtype<A, B>()> {};
template <class A, class B>
  requires(plain_struct<scalar_t<A>> && fits<B, scalar_t<A>>)
struct selected<A, B> : scalar_type<A> {};
/// What two choices promote to, if they do.
template <class A, class B>
using selected_t = typename selected<A, B>::type;

/// The type of `{}`, which leaves an argument out.
struct omitted {};

}  // namespace detail

#define CUPRIC_FUNCTION_1(name, op)                                        \
  template <class A>                                                       \
    requires detail::applicable<detail::operation::op, A>                  \
  [[nodiscard]] auto name(A&& a) {                                         \
    return detail::elementwise<detail::operation::op>(std::forward<A>(a)); \
  }
#define CUPRIC_FUNCTION_2(name, op)                                                            \
  template <class A, class B>                                                                  \
    requires detail::applicable<detail::operation::op, A, B>                                   \
  [[nodiscard]] auto name(A&& a, B&& b) {                                                      \
    return detail::elementwise<detail::operation::op>(std::forward<A>(a), std::forward<B>(b)); \
  }
#define CUPRIC_FUNCTION_3(name, op)                                                           \
  template <class A, class B, class C>                                                        \
    requires detail::applicable<detail::operation::op, A, B, C>                               \
  [[nodiscard]] auto name(A&& a, B&& b, C&& c) {                                              \
    return detail::elementwise<detail::operation::op>(std::forward<A>(a), std::forward<B>(b), \
                                                      std::forward<C>(c));                    \
  }
#define CUPRIC_ROW(name, arity, ...) CUPRIC_FUNCTION_##arity(name, name)
CUPRIC_PUBLIC_OPERATIONS(CUPRIC_ROW)
#undef CUPRIC_ROW

// A compound assignment writes into the array's storage, so it takes views and const handles too.
#define CUPRIC_ARITHMETIC(symbol, op)                                                     \
  CUPRIC_FUNCTION_2(operator symbol, op)                                                  \
  template <class T, class B>                                                             \
    requires detail::applicable<detail::operation::op, array<T>, B> && detail::fits<B, T> \
  const array<T>& operator symbol##=(const array<T>& a, B&& b) {                          \
    a.assign(a symbol std::forward<B>(b));                                                \
    return a;                                                                             \
  }                                                                                       \
  template <class T, class B>                                                             \
    requires detail::applicable<detail::operation::op, array<T>, B> && detail::fits<B, T> \
  void operator symbol##=(selection<T>&& a, B&& b) {                                      \
    detail::update_selected(detail::operation::op, CUPRIC_PASS(a), CUPRIC_PASS(b));       \
  }                                                                                       \
  template <class T, class B>                                                             \
  void operator symbol##=(selection<T>&&, B&&) = delete; /* the types do not fit: use cupric::astype */

// clang-format off
CUPRIC_ARITHMETIC(+, add)
CUPRIC_ARITHMETIC(-, subtract)
CUPRIC_ARITHMETIC(*, multiply)
CUPRIC_ARITHMETIC(/, quotient)
CUPRIC_ARITHMETIC(%, fmod)
CUPRIC_ARITHMETIC(&, bitwise_and)
CUPRIC_ARITHMETIC(|, bitwise_or)
CUPRIC_ARITHMETIC(^, bitwise_xor)
CUPRIC_ARITHMETIC(<<, bitwise_left_shift)
CUPRIC_ARITHMETIC(>>, bitwise_right_shift)
CUPRIC_FUNCTION_2(operator==, equal)
CUPRIC_FUNCTION_2(operator!=, not_equal)
CUPRIC_FUNCTION_2(operator<, less)
CUPRIC_FUNCTION_2(operator<=, less_equal)
CUPRIC_FUNCTION_2(operator>, greater)
CUPRIC_FUNCTION_2(operator>=, greater_equal)
CUPRIC_FUNCTION_2(operator&&, logical_and)
CUPRIC_FUNCTION_2(operator||, logical_or)
CUPRIC_FUNCTION_1(operator!, logical_not)
CUPRIC_FUNCTION_1(operator~, bitwise_invert)
CUPRIC_FUNCTION_1(operator-, negative)
CUPRIC_FUNCTION_1(operator+, positive)
// clang-format on

#undef CUPRIC_ARITHMETIC
#undef CUPRIC_FUNCTION_1
#undef CUPRIC_FUNCTION_2
#undef CUPRIC_FUNCTION_3

/// `a` where the condition is not zero, and `b` elsewhere.
template <detail::operand_or_number Condition, class A, class B, class Result = detail::selected_t<A, B>>
  requires(operand<Condition> || operand<A> || operand<B>)
[[nodiscard]] expr<Result> where(Condition&& condition, A&& a, B&& b) {
  return detail::access::make<expr<Result>>(
      detail::select(CUPRIC_PASS(condition), CUPRIC_PASS(a), CUPRIC_PASS(b), detail::stored_dtype<Result>));
}

/// Limits `x` to the range from `low` to `high`. `{}` leaves a bound out, and NaN propagates.
template <operand X, class Low = detail::omitted, class High = detail::omitted>
[[nodiscard]] auto clip(X&& x, Low&& low = {}, High&& high = {}) {
  if constexpr (!std::is_same_v<Low, detail::omitted>) {
    return clip(maximum(std::forward<X>(x), std::forward<Low>(low)), {}, std::forward<High>(high));
  } else if constexpr (!std::is_same_v<High, detail::omitted>) {
    return minimum(std::forward<X>(x), std::forward<High>(high));
  } else {
    return expr<element_t<X>>(std::forward<X>(x));
  }
}

/// Converts the elements. Floats truncate and saturate on the way to integers, and NaN gives 0. A complex
/// number converts only to complex or bool: take its `real` first.
template <detail::number To, operand X>
  requires detail::number<element_t<X>> &&
           (!detail::is_complex(detail::element_dtype<X>) || detail::is_complex(detail::dtype_of<To>) ||
            std::is_same_v<To, bool>)
[[nodiscard]] expr<To> astype(X&& x) {
  return detail::access::make<expr<To>>(detail::convert(CUPRIC_PASS(x), detail::dtype_of<To>));
}

}  // namespace cupric
