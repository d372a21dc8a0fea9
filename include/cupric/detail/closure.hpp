// What `CUPRIC_LAMBDA`, `CUPRIC_FN` and `fn` tell the library about a function.
#pragma once

#include "cupric/detail/captures.hpp"
#include "cupric/detail/device_source.hpp"

namespace cupric::detail {

struct function_source {
  /// A lambda has `text`, and its own type as the tag of its `name`.
  device_name name;
  device_text text;
  /// The capture list, in its parentheses.
  const char* capture_names = "()";
  /// As `__PRETTY_FUNCTION__` gives it, which ends with the values of the template parameters in scope.
  const char* context = "";
  std::span<const capture_part> captures = {};
};

template <class... T>
struct type_list {};

template <class Result, class... Parameters>
type_list<std::remove_cvref_t<Parameters>...> parameters_of(Result (*)(Parameters...));
template <class Result, class Lambda, class... Parameters>
type_list<std::remove_cvref_t<Parameters>...> parameters_of(Result (Lambda::*)(Parameters...) const);
template <class Result, class Lambda, class... Parameters>
type_list<std::remove_cvref_t<Parameters>...> parameters_of(Result (Lambda::*)(Parameters...));
template <class Lambda>
auto parameters_of(const Lambda&) -> decltype(detail::parameters_of(&Lambda::operator()));

/// Whether its parameters have types, unlike those of a generic lambda.
template <class Callable>
concept typed_callable = requires(Callable callable) { detail::parameters_of(callable); };
template <typed_callable Callable>
using parameters_t = decltype(detail::parameters_of(std::declval<Callable>()));

/// `Make` has no state. It takes the captures as device code sees them, and gives what is called.
template <class Make, class... Forms>
struct closure {
  using make = Make;
  using stored = captures<Forms...>;
  using callable = std::invoke_result_t<Make, const typename Forms::type&...>;
};

template <auto Function>
struct returns {
  constexpr auto operator()() const { return Function; }
};

}  // namespace cupric::detail

// clang-format off
#ifdef __clang__
// These stay in force, since a `_Pragma` inside another macro's argument loses its place.
#pragma clang diagnostic ignored "-Wpredefined-identifier-outside-function"
#pragma clang diagnostic ignored "-Wc++2b-extensions"
#define CUPRIC_CONTEXT __PRETTY_FUNCTION__
// clang's `flatten` reaches only one call deep. g++'s goes all the way, but stops early at this attribute.
#define CUPRIC_FLATTENED [[gnu::always_inline]]
#else
// Only in a local class does g++ name the parameters of every template around it.
#define CUPRIC_CONTEXT                                                                          \
  [] {                                                                                          \
    struct cupric_place { static constexpr const char* name() { return __PRETTY_FUNCTION__; } }; \
    return cupric_place::name();                                                                \
  }()
#define CUPRIC_FLATTENED
#endif
// clang-format on

// `CUPRIC_CAPTURES(a, b)` declares a parameter for each name. A macro cannot call itself, so each rescan of
// the result takes one more name, and there are 85 rescans.
#define CUPRIC_NO_ARGUMENTS ()
#define CUPRIC_RESCAN_1(...) __VA_ARGS__
#define CUPRIC_RESCAN_5(...) CUPRIC_RESCAN_1(CUPRIC_RESCAN_1(CUPRIC_RESCAN_1(CUPRIC_RESCAN_1(__VA_ARGS__))))
#define CUPRIC_RESCAN_21(...) CUPRIC_RESCAN_5(CUPRIC_RESCAN_5(CUPRIC_RESCAN_5(CUPRIC_RESCAN_5(__VA_ARGS__))))
#define CUPRIC_RESCAN_85(...) \
  CUPRIC_RESCAN_21(CUPRIC_RESCAN_21(CUPRIC_RESCAN_21(CUPRIC_RESCAN_21(__VA_ARGS__))))
#define CUPRIC_NEXT_CAPTURE() CUPRIC_CAPTURE
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a parameter's name
#define CUPRIC_CAPTURE(name, ...)                                                       \
  [[maybe_unused]] const ::cupric::detail::captured_t<decltype(name)>& name __VA_OPT__( \
      , CUPRIC_NEXT_CAPTURE CUPRIC_NO_ARGUMENTS(__VA_ARGS__))
// NOLINTEND(bugprone-macro-parentheses)
#define CUPRIC_CAPTURES(...) __VA_OPT__(CUPRIC_RESCAN_85(CUPRIC_CAPTURE(__VA_ARGS__, )))
#define CUPRIC_AFTER_COMMA(...) __VA_OPT__(, ) __VA_ARGS__
