#pragma once

#include <cstdint>

#include "cupric/detail/handle.hpp"

namespace cupric::detail {

/// What a texture or surface gives a kernel.
struct bound_resource {
  /// The `cudaTextureObject_t` or `cudaSurfaceObject_t`.
  std::uint64_t value;
  /// An array whose buffer keeps the object alive and carries its stream order.
  handle owner;
  bool writes;
};

}  // namespace cupric::detail
