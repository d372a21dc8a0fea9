// Arrays as the libraries need them. Each function takes the library lock itself.
#pragma once

#include <string_view>

#include "ops/building.hpp"

namespace cupric::detail::vendor {

/// The operand as `type`, in memory with any strides. It is computed if need be, and only for reading.
handle stored(const argument& x, dtype type);
/// The same in row-major order, at an address that is a multiple of `alignment`. It copies only if it must.
handle contiguous(const argument& x, dtype type, int alignment = 1);
/// A row-major array that nothing else shares, for a routine that overwrites its input.
handle scratch_copy(const argument& x, dtype type);
/// A row-major array whose elements are unspecified.
handle fresh(dtype type, const shape& extents, device place);

using build::pass;

/// Throws `shape_error` if a size is past the 32 bits that `routine` takes.
int size_for(std::string_view routine, std::int64_t size);

}  // namespace cupric::detail::vendor
