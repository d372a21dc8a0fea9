#pragma once

#include "cupric/detail/readable.hpp"

namespace cupric {

/// A value that has not been computed yet, so that what uses it can fuse with it. It is read-only, owns its
/// operands, and means the values that they had when it was written.
template <class T>
class expr : public detail::readable<T>, public detail::read_only {
 public:
  expr() = default;
  expr(const expr&) = default;
  expr(expr&&) noexcept = default;
  ~expr() = default;

  template <operand X>
    requires(detail::fits<X, T> && !std::is_same_v<std::remove_cvref_t<X>, expr>)
  expr(X&& x) : detail::readable<T>(detail::convert(CUPRIC_PASS(x), detail::stored_dtype<T>)) {}

  /// Assignment computes, so that a loop does not build an ever longer expression.
  expr& operator=(const expr& other) & { return operator=<const expr&>(other); }

  template <operand X>
    requires detail::fits<X, T>
  expr& operator=(X&& x) & {
    this->handle_ = detail::to_assigned_expression(CUPRIC_PASS(x), detail::stored_dtype<T>);
    return *this;
  }

  /// \cond
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator=(detail::anything) const&&;
  /// \endcond

  /// Takes integers, slices, `newaxis` and `ellipsis`, and computes nothing.
  template <std::convertible_to<detail::subscript>... Index>
  expr operator()(Index... index) const& {
    return detail::access::make<expr>(detail::subscripted(this->whole(), {index...}));
  }

  template <std::convertible_to<detail::subscript>... Index>
  expr operator()(Index... index) && {
    return detail::access::make<expr>(
        detail::subscripted(detail::access::pass(std::move(*this)), {index...}));
  }

  /// With arrays of indices or masks among them.
  template <class... Index>
    requires detail::selecting_index<Index...>
  expr operator()(Index&&... index) const& {
    return detail::access::make<expr>(
        detail::selection_of(this->whole(), {detail::as_index_part(std::forward<Index>(index))...}));
  }

  template <class... Index>
    requires detail::selecting_index<Index...>
  expr operator()(Index&&... index) && {
    return detail::access::make<expr>(detail::selection_of(
        detail::access::pass(std::move(*this)), {detail::as_index_part(std::forward<Index>(index))...}));
  }

  template <detail::index_operand Index>
  expr operator[](Index&& index) const& {
    return (*this)(std::forward<Index>(index));
  }

  template <detail::index_operand Index>
  expr operator[](Index&& index) && {
    return std::move(*this)(std::forward<Index>(index));
  }
};

template <operand X>
expr(X&&) -> expr<element_t<X>>;

}  // namespace cupric
