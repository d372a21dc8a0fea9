// Textures and surfaces: texels in the GPU's own layout, which kernels reach through `tex2D`, `surf2Dwrite`
// and the like.
#pragma once

#include "cupric/array.hpp"
#include "cupric/detail/bound_resource.hpp"

namespace cupric {

enum class filter : std::uint8_t {
  nearest,
  /// Interpolates between the texels' centres, with weights in steps of 1/256.
  linear,
  /// CUDA's name for `nearest`.
  point = nearest,
};

/// What a coordinate past an edge reads. `border` reads zeros, and `wrap` and `mirror` need `.normalized`.
enum class address : std::uint8_t { wrap, clamp, mirror, border };

/// One mode for all coordinates, or one each for x, y and z.
struct address_modes {
  constexpr address_modes(address all) : x(all), y(all), z(all) {}
  constexpr address_modes(address x, address y, address z = address::clamp) : x(x), y(y), z(z) {}
  friend bool operator==(const address_modes&, const address_modes&) = default;

  address x, y, z;
};

/// What the first axis means.
enum class texture_layout : std::uint8_t {
  /// A coordinate like the others.
  plain,
  /// Separate textures of one or two axes, for `tex1DLayered` and `tex2DLayered`.
  layered,
  /// The six square faces of a cube, for `texCubemap`.
  cubemap,
};

struct texture_options {
  cupric::filter filter = cupric::filter::nearest;
  address_modes address = cupric::address::clamp;
  /// Coordinates run from 0 to 1, not from 0 to the extent.
  bool normalized = false;
  /// Integers of 8 or 16 bits are read as floats from 0 to 1, or from -1 if they are signed.
  bool normalized_values = false;
  texture_layout layout = texture_layout::plain;

  friend bool operator==(const texture_options&, const texture_options&) = default;
};

struct surface_options {
  texture_layout layout = texture_layout::plain;
};

namespace detail {

struct texel_format {
  dtype channel;
  int channels;
};

template <class T>
struct channel_of {
  using type = T;
  static constexpr int count = 1;
};
template <class T>
  requires requires(T vector) { vector.x; } && (!number<T>)
struct channel_of<T> {
  using type = decltype(T::x);
  static constexpr int count = sizeof(T) / sizeof(type);
};

template <class T>
constexpr texel_format format_of() {
  using channel = typename channel_of<T>::type;
  constexpr texel_format format{dtype_of<channel>, channel_of<T>::count};
  static_assert(
      (is_integer(format.channel) && sizeof(channel) <= 4) || format.channel == dtype::float16 ||
          format.channel == dtype::float32,
      "a texel is a float, a half, an integer of up to 32 bits, or a vector of them such as float4: "
      "reinterpret a double as an int2");
  static_assert(format.channels != 3, "a texel has 1, 2 or 4 channels: pad the third with a fourth");
  return format;
}

/// Texels, or their channels along one more axis.
template <class X, class T>
concept texel_operand =
    operand<X> && (same_element<element_t<X>, T> || same_element<element_t<X>, typename channel_of<T>::type>);

/// The untyped part of a texture or surface.
class CUPRIC_API texel_object {
 public:
  cupric::shape shape() const { return shape_of(bound_.owner); }
  cupric::device device() const { return device_of(bound_.owner); }
  /// For `launch` and lambdas. Throws if it was made with no texels.
  bound_resource resource() const;

 protected:
  texel_object() = default;
  /// A texture, or without options a surface.
  texel_object(const argument& values, dtype type, texel_format format, int rank, texture_layout layout,
               const texture_options* options);
  texel_object(const texel_object& surface, const texture_options& options);

  void write(const argument& values) const;
  handle read() const;

 private:
  bound_resource bound_{};
};

}  // namespace detail

/// Texels that kernels read and write, through a `cudaSurfaceObject_t`. Copies of the handle share them.
template <class T, int Rank = 1>
class surface : public detail::texel_object {
  static_assert(Rank >= 1 && Rank <= 3, "a surface has 1 to 3 axes");

 public:
  surface() = default;

  /// Copies an array or expression of `T`, or of its channels along one more axis.
  template <detail::texel_operand<T> X>
  explicit surface(X&& values, const surface_options& options = {})
      : texel_object(CUPRIC_PASS(values), detail::stored_dtype<T>, detail::format_of<T>(), Rank,
                     options.layout, nullptr) {}

  /// Copies new texels of the same shape, in order with launches.
  template <detail::texel_operand<T> X>
  void assign(X&& values) const {
    write(CUPRIC_PASS(values));
  }

  /// A copy of its texels.
  [[nodiscard]] array<T> to_array() const { return detail::access::make<array<T>>(read()); }
};

/// Texels that kernels sample, through a `cudaTextureObject_t`. The last axis runs along x. Copies of the
/// handle share them.
template <class T, int Rank = 1>
class texture : public detail::texel_object {
  static_assert(Rank >= 1 && Rank <= 3, "a texture has 1 to 3 axes");

 public:
  texture() = default;

  /// Copies an array or expression of `T`, or of its channels along one more axis.
  template <detail::texel_operand<T> X>
  explicit texture(X&& values, const texture_options& options = {})
      : texel_object(CUPRIC_PASS(values), detail::stored_dtype<T>, detail::format_of<T>(), Rank,
                     options.layout, &options) {}

  /// Shares a surface's texels and layout, and so sees what earlier launches wrote there.
  explicit texture(const surface<T, Rank>& texels, const texture_options& options = {})
      : texel_object(texels, options) {}

  /// Copies new texels of the same shape, in order with launches.
  template <detail::texel_operand<T> X>
  void assign(X&& values) const {
    write(CUPRIC_PASS(values));
  }
};

}  // namespace cupric
