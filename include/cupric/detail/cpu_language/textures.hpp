// CUDA's texture and surface functions. An object is the address of the library's description of it.
#pragma once

#include <cstring>
#include <type_traits>

#include "cupric/detail/cpu_language/keywords.hpp"
#include "cupric/detail/cpu_language/texture_calls.hpp"

#if __has_include(<surface_types.h>) && __has_include(<crt/host_defines.h>)
#include <surface_types.h>
#else
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
#endif
using cudaTextureObject_t = unsigned long long;
using cudaSurfaceObject_t = unsigned long long;

namespace cupric::detail::cpu {

template <class T>
T look_up(cudaTextureObject_t texture, const texture_lookup& where) {
  const auto first_of = [](auto value) {
    if constexpr (std::is_arithmetic_v<decltype(value)>) {
      return value;
    } else {
      return value.x;
    }
  };
  using channel = decltype(first_of(T()));
  constexpr bool is_float = std::is_same_v<channel, float>;
  static_assert(is_float || (std::is_integral_v<channel> && sizeof(channel) <= 4),
                "a texture gives floats or integers of up to 32 bits: read a half as a float");
  const texel found = sample_texture(texture, where, is_float);
  std::conditional_t<is_float, unsigned, channel> channels[4];
  for (int k = 0; k < 4; ++k)
    channels[k] = static_cast<std::remove_extent_t<decltype(channels)>>(found.bits[k]);
  T value;
  std::memcpy(&value, channels, sizeof value);
  return value;
}

template <class T>
T read_surface(cudaSurfaceObject_t surface, const surface_lookup& where, cudaSurfaceBoundaryMode mode) {
  T value{};
  if (const void* found = surface_bytes(surface, where, sizeof value, mode))
    std::memcpy(&value, found, sizeof value);
  return value;
}

template <class T>
void write_surface(T value, cudaSurfaceObject_t surface, const surface_lookup& where,
                   cudaSurfaceBoundaryMode mode) {
  if (void* found = surface_bytes(surface, where, sizeof value, mode))
    std::memcpy(found, &value, sizeof value);
}

}  // namespace cupric::detail::cpu

#define CUPRIC_PARAMETERS(...) __VA_ARGS__

// Each gives its result, or stores it through a first argument.
#define CUPRIC_TEXTURE_FUNCTION(name, kind, parameters, ...)                                           \
  template <class T>                                                                                   \
  T name(cudaTextureObject_t texture, CUPRIC_PARAMETERS parameters) {                                  \
    return cupric::detail::cpu::look_up<T>(texture, {cupric::detail::cpu::lookup::kind, __VA_ARGS__}); \
  }                                                                                                    \
  template <class T>                                                                                   \
  void name(T* out, cudaTextureObject_t texture, CUPRIC_PARAMETERS parameters) {                       \
    *out = cupric::detail::cpu::look_up<T>(texture, {cupric::detail::cpu::lookup::kind, __VA_ARGS__}); \
  }

// A texture has one level of detail, so levels and gradients choose nothing.
#define CUPRIC_TEXTURE_FAMILY(name, kind, Gradient, parameters, ...)                           \
  CUPRIC_TEXTURE_FUNCTION(name, kind, parameters, __VA_ARGS__)                                 \
  CUPRIC_TEXTURE_FUNCTION(name##Lod, kind, (CUPRIC_PARAMETERS parameters, float), __VA_ARGS__) \
  CUPRIC_TEXTURE_FUNCTION(name##Grad, kind, (CUPRIC_PARAMETERS parameters, Gradient, Gradient), __VA_ARGS__)

CUPRIC_TEXTURE_FUNCTION(tex1Dfetch, fetch, (int x), {}, x)
CUPRIC_TEXTURE_FUNCTION(tex2Dgather, gather, (float x, float y, int channel = 0), {x, y}, channel)
CUPRIC_TEXTURE_FAMILY(tex1D, line, float, (float x), {x})
CUPRIC_TEXTURE_FAMILY(tex2D, plane, float2, (float x, float y), {x, y})
CUPRIC_TEXTURE_FAMILY(tex3D, volume, float4, (float x, float y, float z), {x, y, z})
CUPRIC_TEXTURE_FAMILY(tex1DLayered, layered_line, float, (float x, int layer), {x}, layer)
CUPRIC_TEXTURE_FAMILY(tex2DLayered, layered_plane, float2, (float x, float y, int layer), {x, y}, layer)
CUPRIC_TEXTURE_FAMILY(texCubemap, cubemap, float4, (float x, float y, float z), {x, y, z})

#define CUPRIC_SURFACE_FUNCTIONS(name, kind, parameters, ...)                                              \
  template <class T>                                                                                       \
  T name##read(cudaSurfaceObject_t surface, CUPRIC_PARAMETERS parameters,                                  \
               cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                                      \
    return cupric::detail::cpu::read_surface<T>(surface, {cupric::detail::cpu::lookup::kind, __VA_ARGS__}, \
                                                mode);                                                     \
  }                                                                                                        \
  template <class T>                                                                                       \
  void name##read(T* out, cudaSurfaceObject_t surface, CUPRIC_PARAMETERS parameters,                       \
                  cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                                   \
    *out = cupric::detail::cpu::read_surface<T>(surface, {cupric::detail::cpu::lookup::kind, __VA_ARGS__}, \
                                                mode);                                                     \
  }                                                                                                        \
  template <class T>                                                                                       \
  void name##write(T value, cudaSurfaceObject_t surface, CUPRIC_PARAMETERS parameters,                     \
                   cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                                  \
    cupric::detail::cpu::write_surface(value, surface, {cupric::detail::cpu::lookup::kind, __VA_ARGS__},   \
                                       mode);                                                              \
  }

CUPRIC_SURFACE_FUNCTIONS(surf1D, line, (int x), x)
CUPRIC_SURFACE_FUNCTIONS(surf2D, plane, (int x, int y), x, y)
CUPRIC_SURFACE_FUNCTIONS(surf3D, volume, (int x, int y, int z), x, y, z)
CUPRIC_SURFACE_FUNCTIONS(surf1DLayered, layered_line, (int x, int layer), x, 0, layer)
CUPRIC_SURFACE_FUNCTIONS(surf2DLayered, layered_plane, (int x, int y, int layer), x, y, layer)
CUPRIC_SURFACE_FUNCTIONS(surfCubemap, cubemap, (int x, int y, int face), x, y, face)

#undef CUPRIC_SURFACE_FUNCTIONS
#undef CUPRIC_TEXTURE_FAMILY
#undef CUPRIC_TEXTURE_FUNCTION
#undef CUPRIC_PARAMETERS
