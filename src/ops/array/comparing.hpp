// Comparing numbers of different types by their values, which promotion would round.
#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// Whether every value of `from` is one of `to`.
bool represents(dtype to, dtype from);

bool is_comparison(operation op);

/// Of two operands of any types.
handle compared(operation op, const handle& a, const handle& b);
/// The same where either may be a scalar. `common` is what they promote to.
handle compared(operation op, const argument& a, const argument& b, dtype common);

/// Whether a scalar is rounded to the type of the floats that it meets, as 0.1 is beside an array of float.
bool rounds_to(const scalar& value, dtype type);

/// The bound of a `minimum` or `maximum` in `type`. One that excludes no element may lie out of its range.
scalar bound_in(dtype type, operation op, const scalar& bound);

/// What converting integers to double leaves out.
handle double_rounding_error(const handle& integers);

/// `search_in` for values of any real type.
handle search_by_value(const handle& sorted, const handle& values, bool after_equals);

}  // namespace cupric::detail
