#pragma once

#include "cupric/detail/api.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::cpu {

/// Kernels declare these variables as uint3 and dim3, which may be CUDA's types or ours.
struct xyz {
  unsigned x, y, z;

  void operator=(const triple& values) { x = values[0], y = values[1], z = values[2]; }
  operator triple() const { return {x, y, z}; }
};

}  // namespace cupric::detail::cpu

extern "C" {
CUPRIC_API extern __thread cupric::detail::cpu::xyz threadIdx, blockIdx, blockDim, gridDim;
}
