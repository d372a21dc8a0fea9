// CUDA has two kinds of texture with one axis, and each reads as zeros through the other's function:
// `tex1Dfetch` needs linear memory, and `tex1D` a CUDA array. A `cupric::texture` of one axis passes an
// object of each kind, in the halves of one `cudaTextureObject_t`. The hardware reads only the lower. Both
// sides compile this header.
#pragma once

namespace cupric::detail::texture_pair {

/// These are in the upper half, which is 0 for any other texture.
inline constexpr unsigned is_pair = 1U << 31, lower_fetches = 1U << 30;
/// The rest of the upper half. All ones if there is no second object.
inline constexpr unsigned object_bits = lower_fetches - 1;

}  // namespace cupric::detail::texture_pair
