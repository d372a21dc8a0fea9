// The shape of a texture or surface, in CUDA's terms.
#pragma once

#include <string>

#include "base/element_types.hpp"
#include "cupric/kernel/texture.hpp"

namespace cupric::detail {

/// The limits here are those of every card since Pascal, and the CPU keeps them too.
struct texel_grid {
  /// Throws `shape_error` if no GPU holds it.
  texel_grid(const shape& extents, texel_format format, texture_layout layout, bool is_surface);

  /// How many coordinates are filtered: the layers and the faces are not.
  int axes() const { return rank - (layout != texture_layout::plain); }
  int texel_bytes() const { return format.channels * byte_size(format.channel); }
  std::size_t row_bytes() const { return static_cast<std::size_t>(width) * texel_bytes(); }
  std::size_t bytes() const { return row_bytes() * height * depth; }

  /// Whether `tex1Dfetch` can read it, which needs linear memory.
  bool can_fetch() const { return rank == 1 && !is_surface; }
  /// Whether the other functions can, which need a CUDA array.
  bool can_sample() const { return rank > 1 || width <= max_sampled_width; }

  /// Throws unless a texture over it can have those options.
  void check(const texture_options& options) const;

  static constexpr int max_sampled_width = 1 << 17;

  texel_format format;
  texture_layout layout;
  bool is_surface;
  int rank;
  /// `depth` also counts layers and faces.
  int width = 1, height = 1, depth = 1;
};

/// Why `tex1Dfetch`, or else `tex1D`, cannot read a texture of one axis.
std::string describe_missing_texture_object(bool fetches);

}  // namespace cupric::detail
