#pragma once

#include <tuple>

#include "cupric/manipulation.hpp"

namespace cupric {
namespace detail {

/// Spans one call of a traced lambda: inside it, `=` on an expression only rebinds.
class CUPRIC_API trace {
 public:
  /// Throws unless the operands broadcast together, on one device.
  explicit trace(arguments operands);
  ~trace();
  trace(const trace&) = delete;
  trace& operator=(const trace&) = delete;

  /// A value that the lambda returned, at the shape of all the operands.
  template <class X>
    requires element<scalar_t<X>>
  auto result(X&& x) const {
    return access::make<expr<scalar_t<X>>>(spread(CUPRIC_PASS(x)));
  }

  template <class... X>
  auto result(std::tuple<X...> values) const {
    return std::apply([this](auto&... x) { return std::tuple(this->result(std::move(x))...); }, values);
  }

  template <class A, class B>
  auto result(std::pair<A, B> values) const {
    return std::pair(result(std::move(values.first)), result(std::move(values.second)));
  }

 private:
  handle spread(const argument& x) const;

  shape shape_;
  device device_ = device::cpu();
};

template <class X>
auto traced(X&& x) {
  if constexpr (operand<X>) {
    return expr<element_t<X>>(std::forward<X>(x));
  } else {
    return x;
  }
}

}  // namespace detail

/// Calls a generic lambda once, with an `expr` for each operand, and gives the expression that it builds
/// (or a tuple of them). Scalars arrive as they are. Choose with `where`, since `if` cannot be traced.
template <class Function, class... X>
  requires detail::broadcastable<X...>
[[nodiscard]] auto map(Function&& function, X&&... x) {
  const detail::trace tracing({detail::access::pass(x)...});
  return tracing.result(function(detail::traced(std::forward<X>(x))...));
}

}  // namespace cupric
