// Checking operands, and putting them in the form that a routine needs.
#pragma once

#include "expr/graph/graph.hpp"

namespace cupric::detail {

/// A handle as the argument of a public function's entry point.
inline argument pass(const handle& x) { return {x, x->type}; }
inline argument pass(handle&& x) {
  const dtype type = x->type;
  return {std::move(x), type};
}

/// The operand as `type`, in memory with any strides. It is computed if need be, and only for reading.
handle as_stored(const argument& x, dtype type);
/// The same in row-major order, at an address that is a multiple of `alignment`. It copies only if it must.
handle as_contiguous(const argument& x, dtype type, int alignment = 1);
/// A row-major array that nothing else shares, for a routine that overwrites its input.
handle scratch_copy(const argument& x, dtype type);

/// Throws if the array is a broadcast view.
void check_writable(const node& array);

/// Throws unless that device can use an array of `type` at an address that is not cupric's own.
void check_alignment(const void* first, dtype type, device place);

/// A value for writing to that shape. Throws unless it broadcasts.
handle fitted_to(const shape& destination, handle value);

/// `x(...)` with positions, slices, new axes and an ellipsis.
handle sliced(const handle& source, std::span<const subscript> index);

}  // namespace cupric::detail
