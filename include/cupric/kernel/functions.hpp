// Users' functions in array expressions.
#pragma once

#include "cupric/detail/kernel_arguments.hpp"
#include "cupric/reductions.hpp"

namespace cupric {
namespace detail {

struct function_description {
  /// A lambda has `text`, and its own type as the tag of its `name`.
  device_name name;
  device_text text;
  /// The result, then the parameters.
  const type_facts* types;
  int arity;
  /// Over dense elements.
  void (*run_on_cpu)(void* out, const void* const* in, int count);
  /// For an operator: combines each column of a tile from top to bottom.
  void (*fold_on_cpu)(void* out, const void* tile, int height, int width);
  /// The library's number for it, once it has one.
  int number = -1;
};

CUPRIC_API handle call_function(function_description& function, const dtype* types, arguments operands);
CUPRIC_API handle reduce_with(function_description& op, dtype type, const argument& x,
                              const argument& identity, const reduce_options& options);

template <class Callable, class Result, class... Parameters>
struct __attribute__((visibility("hidden"))) function_loops {
  static void map(void* out, const void* const* in, int count) {
    [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      const void* const inputs[] = {in[Position]...};
      for (int k = 0; k < count; ++k) {
        static_cast<Result*>(out)[k] = Callable()(static_cast<const Parameters*>(inputs[Position])[k]...);
      }
    }(std::index_sequence_for<Parameters...>());
  }

  static void fold(void* out, const void* tile, int height, int width) {
    if constexpr (std::is_same_v<void(Parameters...), void(Result, Result)>) {
      auto* totals = static_cast<Result*>(out);
      const auto* line = static_cast<const Result*>(tile);
      for (int k = 0; k < width; ++k) totals[k] = line[k];
      for (line += width; --height > 0; line += width) {
        for (int k = 0; k < width; ++k) totals[k] = Callable()(totals[k], line[k]);
      }
    }
  }

  static function_description& describe(const device_name& name, const device_text& text) {
    static_assert(element<Result>, "the function must return a number or a trivially copyable struct");
    static_assert(sizeof...(Parameters) <= max_function_arity,
                  "a function takes at most 12 arguments: group some in a struct");
    static constexpr type_facts types[] = {facts_about<Result>(), facts_about<Parameters>()...};
    static function_description description{name, text, types, sizeof...(Parameters), map, fold};
    return description;
  }
};

template <class... T>
struct type_list {};

template <class Result, class... Parameters>
type_list<std::remove_cvref_t<Parameters>...> parameters_of(Result (*)(Parameters...));

template <auto Function>
struct calls {
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return Function(arguments...);
  }
  constexpr auto operator+() const { return Function; }
};

struct function_access;

}  // namespace detail

/// A function of device code that broadcasts and fuses as a built-in does. `CUPRIC_FN` and `fn` make one.
template <class Callable>
class function {
  static_assert(std::is_empty_v<Callable>,
                "a function captures nothing: pass scalars and structs as arguments");

 public:
  constexpr function(Callable, const detail::device_name& name, const detail::device_text& text)
      : name_(text.text ? detail::device_name{&typeid(Callable), text.unit} : name), text_(text) {}

  template <class... X>
    requires(operand<X> || ...)
  [[nodiscard]] auto operator()(X&&... x) const {
    // A generic lambda takes the elements as they are.
    if constexpr (requires { +Callable(); }) {
      return call(decltype(detail::parameters_of(+Callable()))(), std::forward<X>(x)...);
    } else {
      return call(detail::type_list<detail::scalar_t<X>...>(), std::forward<X>(x)...);
    }
  }

 private:
  friend detail::function_access;

  template <class... Parameters, class... X>
  auto call(detail::type_list<Parameters...>, X&&... x) const {
    static_assert(sizeof...(X) == sizeof...(Parameters),
                  "the function needs one argument for each of its parameters");
    static_assert(
        ((!operand<X> || detail::fits<X, Parameters>)&&...),
        "an array's elements would narrow to the function's parameter: convert it with cupric::astype");
    using result = std::remove_cvref_t<std::invoke_result_t<Callable, const Parameters&...>>;
    const detail::dtype types[] = {detail::stored_dtype<result>, detail::stored_dtype<Parameters>...};
    return detail::access::make<expr<result>>(detail::call_function(
        detail::function_loops<Callable, result, Parameters...>::describe(name_, text_), types,
        {detail::access::pass(as_parameter<Parameters>(std::forward<X>(x)))...}));
  }

  template <class Parameter, class X>
  static decltype(auto) as_parameter(X&& x) {
    if constexpr (operand<X>) {
      return std::forward<X>(x);
    } else {
      return detail::scalar_as<Parameter>(x);
    }
  }

  detail::device_name name_;
  detail::device_text text_;
};

/// A `__device__` function, to call on arrays: `fn<widen>(a, b)`.
template <auto Function>  // overloaded? static_cast picks one
static constexpr function<detail::calls<Function>> fn{
    {}, {&typeid(detail::name_tag<Function>), detail::this_unit}, {}};

namespace detail {

/// The door to a function, for the algorithms that take one.
struct function_access {
  /// What an operator on `X`'s elements works in.
  template <class Op, class X>
  using value_t = typename decltype(std::declval<const function<Op>&>()(std::declval<X&>(),
                                                                        std::declval<X&>()))::value_type;

  template <class X, class Op>
  static function_description& as_operator(const function<Op>& op) {
    using value = value_t<Op, X>;
    static_assert(fits<X, value>, "the operator must return the type that it takes");
    static_assert(sizeof(value) <= 128, "an operator combines values of at most 128 bytes");
    return function_loops<Op, value, value, value>::describe(op.name_, op.text_);
  }

  template <class T, class Less>
  static function_description& as_comparison(const function<Less>& less) {
    static_assert(std::is_same_v<value_t<Less, array<T>>, bool>, "a comparison must return bool");
    return function_loops<Less, bool, T, T>::describe(less.name_, less.text_);
  }
};

}  // namespace detail

/// Combines the elements along any axes, in order, so the operator need only be associative. The identity
/// is the result for no elements, and is otherwise combined once, on the left.
template <class Op, operand X, class Identity>
auto reduce(const function<Op>& op, X&& x, const Identity& identity, const reduce_options& options = {}) {
  using value = detail::function_access::value_t<Op, X>;
  return detail::access::make<expr<value>>(
      detail::reduce_with(detail::function_access::as_operator<X>(op), detail::stored_dtype<value>,
                          CUPRIC_PASS(x), detail::access::pass(detail::scalar_as<value>(identity)), options));
}

}  // namespace cupric

/// A lambda without its brackets, to call on arrays: `CUPRIC_FN((float v) { return v > 0 ? v : 0; })`. It
/// captures nothing, takes no preprocessor directives, and on the GPU sees only other device code.
#define CUPRIC_FN(...) ::cupric::function([] __VA_ARGS__, {}, CUPRIC_TEXT_HERE(#__VA_ARGS__))
