// Gives each texture function of one axis its own half of a pair: see texture_pair.cuh.
#pragma once

#include "device/language/fault_report.cuh"
#include "device/language/faults.cuh"
#include "device/language/texture_pair.cuh"

namespace cupric::detail::texture_pair {

__device__ __forceinline__ cudaTextureObject_t object_for(bool fetches, cudaTextureObject_t pair) {
  const unsigned upper = pair >> 32;
  if ((upper & is_pair) == 0) return pair;
  if (((upper & lower_fetches) != 0) == fetches) return static_cast<unsigned>(pair);
  if ((upper & object_bits) == object_bits)
    end_thread(fault_kind::missing_texture_object, [&](fault_report& report) { report.place = fetches; });
  return upper & object_bits;
}

}  // namespace cupric::detail::texture_pair

#define CUPRIC_PAIRED(name, fetches)                                                              \
  template <class T, class... Rest>                                                               \
  __device__ __forceinline__ T cupric_##name(cudaTextureObject_t pair, Rest... rest) {            \
    return name<T>(cupric::detail::texture_pair::object_for(fetches, pair), rest...);             \
  }                                                                                               \
  template <class T, class... Rest>                                                               \
  __device__ __forceinline__ void cupric_##name(T* out, cudaTextureObject_t pair, Rest... rest) { \
    *out = cupric_##name<T>(pair, rest...);                                                       \
  }
CUPRIC_PAIRED(tex1Dfetch, true)
CUPRIC_PAIRED(tex1D, false)
CUPRIC_PAIRED(tex1DLod, false)
CUPRIC_PAIRED(tex1DGrad, false)
#undef CUPRIC_PAIRED

#define tex1Dfetch cupric_tex1Dfetch
#define tex1D cupric_tex1D
#define tex1DLod cupric_tex1DLod
#define tex1DGrad cupric_tex1DGrad
