// Checks that several public functions share.
#pragma once

#include "expr/node.hpp"

namespace cupric::detail {

/// Throws if the array is a broadcast view.
void check_writable(const node& array);

/// A value for writing to that shape. Throws unless it broadcasts.
handle fitted_to(const shape& destination, handle value);

/// `x(...)` with positions, slices, new axes and an ellipsis.
handle sliced(const handle& source, std::span<const subscript> index);

}  // namespace cupric::detail
