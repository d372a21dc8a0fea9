// What texture and surface functions ask of the library on the CPU.
#pragma once

#include "cupric/detail/api.hpp"

namespace cupric::detail::cpu {

/// A family of functions, such as `tex2D` and `surf2Dread` for a plane.
enum class lookup { line, plane, volume, layered_line, layered_plane, cubemap, fetch, gather };

struct texture_lookup {
  lookup kind;
  float position[3];
  /// The layer, the texel to fetch or the channel to gather.
  int index = 0;
};

struct surface_lookup {
  lookup kind;
  /// `x` counts bytes, and `z` may be a layer.
  int x, y = 0, z = 0;
};

/// Floats, or integers widened to 32 bits.
struct texel {
  unsigned bits[4];
};

CUPRIC_API texel sample_texture(unsigned long long texture, const texture_lookup& where, bool wants_floats);
/// Null where `cudaBoundaryModeZero` skips the access.
CUPRIC_API void* surface_bytes(unsigned long long surface, const surface_lookup& where, int size, int mode);

}  // namespace cupric::detail::cpu
