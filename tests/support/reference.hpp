// What each operation should give, one element at a time, from <cmath> and <complex> in long double.
#pragma once

#include "support/host_array.hpp"

namespace cupric::test {

/// The operands already have the type that the operation computes in.
number reference(operation op, dtype type, number a, number b = 0, number c = 0);

/// The operands already have one shape, and the type that the operation computes in.
host_array reference(operation op, const std::vector<host_array>& operands);

/// Over the given axes, in increasing order. Sums and products are rounded once, at the end.
host_array reference(reduce_op how, const host_array& x, const integers& axes, bool keepdims);

}  // namespace cupric::test
