// Checks that several public functions share.
#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// Throws if the array is a broadcast view.
void check_writable(const node& array);

/// Throws unless that device can use an array of `type` at an address that is not cupric's own.
void check_alignment(const void* first, dtype type, device place);

/// A value for writing to that shape. Throws unless it broadcasts.
handle fitted_to(const shape& destination, handle value);

/// `x(...)` with positions, slices, new axes and an ellipsis.
handle sliced(const handle& source, std::span<const subscript> index);

}  // namespace cupric::detail
