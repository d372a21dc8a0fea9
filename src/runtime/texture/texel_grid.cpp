#include "runtime/texture/texel_grid.hpp"

#include <algorithm>

#include "base/shapes.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail {
namespace {

shape largest_texel_shape(int rank, texture_layout layout, bool is_surface) {
  if (layout == texture_layout::cubemap) return {6, 32768, 32768};
  if (layout == texture_layout::layered) return rank == 2 ? shape{2048, 32768} : shape{2048, 32768, 32768};
  if (rank == 1) return is_surface ? 32768 : 1 << 28;
  return rank == 2 ? shape{65536, 131072} : shape{16384, 16384, 16384};
}

}  // namespace

texel_grid::texel_grid(const shape& extents, texel_format format, texture_layout layout, bool is_surface)
    : format(format), layout(layout), is_surface(is_surface), rank(extents.size()) {
  const auto refuse = [&](const auto&... cause) {
    throw shape_error(
        concat("cannot make a ", is_surface ? "surface" : "texture", " of shape ", extents, ": ", cause...));
  };
  if (layout == texture_layout::layered && rank == 1)
    refuse("its layers need an axis of their own; add one in front");
  if (layout == texture_layout::cubemap && (rank != 3 || extents[0] != 6 || extents[1] != extents[2]))
    refuse("a cubemap has six square faces; give it shape (6, n, n)");
  if (std::ranges::count(extents, 0) > 0) refuse("it has no texels; give each axis at least one");
  const shape largest = largest_texel_shape(rank, layout, is_surface);
  if (!std::ranges::equal(extents, largest, std::less_equal()))
    refuse("the largest is ", largest, "; split it, or use an array");
  width = static_cast<int>(extents[-1]);
  if (axes() > 1) height = static_cast<int>(extents[-2]);
  if (rank == 3 || layout != texture_layout::plain) depth = static_cast<int>(extents[0]);
}

void texel_grid::check(const texture_options& options) const {
  const auto refuse = [&](const auto&... cause) {
    throw error(concat("a texture of ", format.channel, " cannot have ", cause...));
  };
  const bool can_normalize = is_integer(format.channel) && byte_size(format.channel) <= 2;
  if (options.normalized_values && !can_normalize)
    refuse(".normalized_values, which is for integers of 8 or 16 bits; leave it out");
  if (options.filter == filter::linear && is_integer(format.channel) && !options.normalized_values) {
    refuse("a linear filter, which gives floats; ",
           can_normalize ? "set .normalized_values" : "convert it with cupric::astype<float>");
  }
  const std::array modes{options.address.x, options.address.y, options.address.z};
  const auto repeats = [](address mode) { return mode == address::wrap || mode == address::mirror; };
  // CUDA would clamp instead, and say nothing.
  if (!options.normalized && layout != texture_layout::cubemap &&
      std::any_of(modes.begin(), modes.begin() + axes(), repeats))
    refuse("address::wrap or mirror with coordinates in texels; set .normalized, or use address::clamp");
  if (options.layout != texture_layout::plain && options.layout != layout)
    refuse("another layout than its surface; give .layout to the surface");
  if (!can_sample() && (options.filter == filter::linear || options.normalized))
    refuse("a filter or normalized coordinates: ", describe_missing_texture_object(false));
}

std::string describe_missing_texture_object(bool fetches) {
  return fetches ? "tex1Dfetch cannot read a surface's texels; use tex1D or surf1Dread"
                 : concat("only tex1Dfetch reads a texture of one axis with over ",
                          texel_grid::max_sampled_width, " texels; use that, or give the texture two axes");
}

}  // namespace cupric::detail
