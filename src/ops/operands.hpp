// Arrays as routines need them.
#pragma once

#include <string_view>

#include "ops/building.hpp"

namespace cupric::detail::routines {

/// The operand as `type`, in memory with any strides. It is computed if need be, and only for reading.
handle stored(const argument& x, dtype type);
/// The same in row-major order, at an address that is a multiple of `alignment`. It copies only if it must.
handle contiguous(const argument& x, dtype type, int alignment = 1);
/// A row-major array that nothing else shares, for a routine that overwrites its input.
handle scratch_copy(const argument& x, dtype type);
/// A row-major array whose elements are unspecified.
handle fresh(dtype type, const shape& extents, device place);

using build::pass;

}  // namespace cupric::detail::routines
