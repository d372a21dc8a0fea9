// Declarations that turn a common slip into one short error, which names the cure.
//
// Compilers report an unavailable template or free function twice, so those assert instead.
// Doxygen is told to leave them out of the reference.
#pragma once

#include "cupric/operand.hpp"

#ifdef __NVCC__
#define CUPRIC_REFUSED(message) __attribute__((error(message)))
#else
#define CUPRIC_REFUSED(message) __attribute__((unavailable(message)))
#endif

#define CUPRIC_READ_ONLY "an expr is read-only; declare a cupric::array instead of auto"
#define CUPRIC_NEEDS_ITEM "an array is not a number; read its one element with .item()"
#define CUPRIC_NEEDS_NAME "a chain cannot pass on this expression; store it in a cupric::array first"

namespace cupric {
namespace detail {

struct anything {
  template <class X>
  anything(const X&) {}
};

/// The base of `expr`.
struct read_only {
  /// \cond
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void assign(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void fill(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void copy_from(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator+=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator-=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator*=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator/=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator%=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator&=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator|=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator^=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator<<=(anything) const;
  CUPRIC_REFUSED(CUPRIC_READ_ONLY) void operator>>=(anything) const;
  /// \endcond
};

/// What `a[index] = expression` gives.
struct spent_expression {};

/// An assertion, because `std::tuple` would bury any other refusal under its own overloads.
template <bool Allowed>
void assign_named_view() {
  static_assert(Allowed, "for a named view, use .assign(x); for several, cupric::assign(tuple, x, y)");
}

}  // namespace detail

#define CUPRIC_UPDATE_OF_NUMBER(symbol)                       \
  template <detail::number Number, class T>                   \
  void operator symbol(Number&, const detail::readable<T>&) { \
    static_assert(sizeof(T) == 0, CUPRIC_NEEDS_ITEM);         \
  }
/// \cond
CUPRIC_UPDATE_OF_NUMBER(+=)
CUPRIC_UPDATE_OF_NUMBER(-=)
CUPRIC_UPDATE_OF_NUMBER(*=)
CUPRIC_UPDATE_OF_NUMBER(/=)
CUPRIC_UPDATE_OF_NUMBER(%=)
CUPRIC_UPDATE_OF_NUMBER(&=)
CUPRIC_UPDATE_OF_NUMBER(|=)
CUPRIC_UPDATE_OF_NUMBER(^=)
CUPRIC_UPDATE_OF_NUMBER(<<=)
CUPRIC_UPDATE_OF_NUMBER(>>=)
/// \endcond
#undef CUPRIC_UPDATE_OF_NUMBER

}  // namespace cupric
