// From a texture's coordinates to its texels, rounding as a GPU does.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "cpu/texture/cpu_texels.hpp"
#include "cpu/texture/filtering.hpp"

namespace cupric::detail::cpu {
namespace {

/// In place of an index, for a position that reads zeros.
constexpr int in_border = -1;

int addressed_index(std::int64_t index, int extent, address mode) {
  if (index >= 0 && index < extent) return static_cast<int>(index);
  if (mode == address::border) return in_border;
  if (mode == address::clamp) return index < 0 ? 0 : extent - 1;
  const int period = mode == address::wrap ? extent : 2 * extent;
  const auto phase = static_cast<int>((index % period + period) % period);
  return phase < extent ? phase : period - 1 - phase;
}

/// A normalised coordinate is cut to this many bits after the point before it is scaled.
int coordinate_bits(const texel_grid& grid) {
  const int longest = std::max({grid.width, grid.height, grid.depth});
  return longest <= 1 << 13 ? 21 : longest <= 1 << 16 ? 22 : 23;
}

/// `bits` is 0 unless the coordinate is normalised.
double in_texels(float coordinate, int extent, int bits) {
  // NaN and subnormal numbers count as 0. Floats past the limit are even, like it, so they repeat alike.
  constexpr double limit = 1 << 25;
  const double position = std::abs(coordinate) >= std::numeric_limits<float>::min()
                              ? std::clamp<double>(coordinate, -limit, limit)
                              : 0;
  if (bits == 0) return position;
  const double scale = 1 << bits;
  return std::floor(position * scale) / scale * extent;
}

/// The two texels that a position lies between along one axis.
struct axis_span {
  std::array<int, 2> index{};
  /// In 256ths.
  int fraction = 0;
};

axis_span span_around(double position, int extent, address mode, bool interpolates) {
  if (!interpolates)
    return {{addressed_index(static_cast<std::int64_t>(std::floor(position)), extent, mode)}};
  const auto fixed = static_cast<std::int64_t>(std::floor((position - 0.5) * 256 + 0.5));
  return {{addressed_index(fixed >> 8, extent, mode), addressed_index((fixed >> 8) + 1, extent, mode)},
          static_cast<int>(fixed & 255)};
}

/// The face that a direction points at, and the normalised position on it.
texture_lookup on_cube_face(const texture_lookup& direction) {
  const auto [x, y, z] = direction.position;
  const int axis = std::abs(z) >= std::abs(x) && std::abs(z) >= std::abs(y) ? 2
                   : std::abs(y) >= std::abs(x)                             ? 1
                                                                            : 0;
  const float major = direction.position[axis];
  const int face = 2 * axis + (major < 0);
  const std::array across{-z, z, x, x, x, -x}, down{-y, -y, z, -z, -y, -y};
  const auto centred = [&](float part) { return major == 0 ? 0.5f : (part / std::abs(major) + 1) / 2; };
  return {lookup::cubemap, {centred(across[face]), centred(down[face])}, face};
}

class sampler {
 public:
  explicit sampler(const texel_view& view) : view_(view), channel_(view.grid.format.channel) {}

  texel fetch(int x) const {
    if (!view_.grid.can_fetch()) fail_lookup([] { return describe_missing_texture_object(true); });
    return unfiltered(addressed_index(x, view_.grid.width, address::border), 0, 0);
  }

  texel sample(const texture_lookup& where) const {
    const texel_grid& grid = view_.grid;
    if (!grid.can_sample()) fail_lookup([] { return describe_missing_texture_object(false); });
    const texture_options& options = *view_.options;
    const bool interpolates = options.filter == filter::linear || where.kind == lookup::gather;
    const int bits = options.normalized || where.kind == lookup::cubemap ? coordinate_bits(grid) : 0;
    const std::array extents{grid.width, grid.height, grid.depth};
    const std::array modes{options.address.x, options.address.y, options.address.z};
    std::array<axis_span, 3> spans{};
    for (int axis = 0; axis < grid.axes(); ++axis) {
      double position = in_texels(where.position[axis], extents[axis], bits);
      // Past the outer centres there is then no fraction, which changes how the other axes' weights round.
      if (modes[axis] == address::clamp && where.kind != lookup::gather)
        position = std::clamp(position, 0.5, extents[axis] - 0.5);
      spans[axis] = span_around(position, extents[axis], modes[axis], interpolates);
    }
    if (grid.layout != texture_layout::plain)
      spans[2].index[0] = static_cast<int>(std::min<unsigned>(where.index, grid.depth - 1));
    if (where.kind == lookup::gather) return gathered(spans, where.index & 3);
    return interpolates ? filtered(spans)
                        : unfiltered(spans[0].index[0], spans[1].index[0], spans[2].index[0]);
  }

 private:
  template <class Stored>
  void widen(const std::byte* first, texel& into) const {
    for (int k = 0; k < view_.grid.format.channels; ++k) {
      Stored value;
      std::memcpy(&value, first + k * sizeof value, sizeof value);
      if constexpr (std::is_same_v<Stored, half>) {
        into.bits[k] = std::bit_cast<unsigned>(static_cast<float>(value));
      } else {
        into.bits[k] = static_cast<unsigned>(+value);
      }
    }
  }

  texel stored(int x, int y, int z) const {
    texel found{};
    if (x == in_border || y == in_border || z == in_border) return found;
    const std::byte* first = view_.row(y, z) + static_cast<std::size_t>(x) * view_.grid.texel_bytes();
    switch (channel_) {
      case dtype::int8: widen<std::int8_t>(first, found); break;
      case dtype::uint8: widen<std::uint8_t>(first, found); break;
      case dtype::int16: widen<std::int16_t>(first, found); break;
      case dtype::uint16: widen<std::uint16_t>(first, found); break;
      case dtype::float16: widen<half>(first, found); break;
      default: widen<std::uint32_t>(first, found);
    }
    return found;
  }

  texel unfiltered(int x, int y, int z) const {
    texel found = stored(x, y, z);
    for (int k = 0; k < view_.grid.format.channels && view_.options->normalized_values; ++k)
      found.bits[k] = std::bit_cast<unsigned>(normalized_value(static_cast<int>(found.bits[k]), channel_));
    return found;
  }

  texel gathered(const std::array<axis_span, 3>& spans, int channel) const {
    const auto at = [&](int x, int y) {
      return unfiltered(spans[0].index[x], spans[1].index[y], 0).bits[channel];
    };
    return {{at(0, 1), at(1, 1), at(1, 0), at(0, 0)}};
  }

  texel filtered(const std::array<axis_span, 3>& spans) const {
    const filter_taps taps({spans[0].fraction, spans[1].fraction, spans[2].fraction});
    std::array<std::array<unsigned, 8>, 4> channels{};
    for (int tap = 0; tap < 8; ++tap) {
      if (!taps.is_used(tap)) continue;
      const texel found =
          stored(spans[0].index[tap & 1], spans[1].index[tap >> 1 & 1], spans[2].index[tap >> 2]);
      for (int k = 0; k < 4; ++k) channels[k][tap] = found.bits[k];
    }
    texel result{};
    for (int k = 0; k < view_.grid.format.channels; ++k) {
      result.bits[k] = std::bit_cast<unsigned>(
          is_floating(channel_)
              ? filter_floats(taps, std::bit_cast<std::array<float, 8>>(channels[k]), channel_)
              : filter_integers(taps, std::bit_cast<std::array<int, 8>>(channels[k]), channel_));
    }
    return result;
  }

  const texel_view& view_;
  dtype channel_;
};

}  // namespace

texel sample_texture(unsigned long long texture, const texture_lookup& where, bool wants_floats) {
  const texel_view& view = texel_view::of(texture, false, where.kind);
  const dtype channel = view.grid.format.channel;
  // A GPU would give the bits of the other type, which only for 32-bit texels can be what was meant.
  if (const bool has_floats = is_floating(channel) || view.options->normalized_values;
      wants_floats != has_floats && byte_size(channel) < 4) {
    fail_lookup([&] {
      return concat("this texture of ", channel, " gives ",
                    has_floats ? "floats, not integers; read it as float"
                               : "integers, not floats; read it as its own type, or set .normalized_values");
    });
  }
  if (where.kind == lookup::fetch) return sampler(view).fetch(where.index);
  return sampler(view).sample(where.kind == lookup::cubemap ? on_cube_face(where) : where);
}

}  // namespace cupric::detail::cpu
