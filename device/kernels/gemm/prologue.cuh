// A GEMM prologue: an element-wise step that computes a factor's elements as the kernel reads them.
#pragma once

#include "device/kernels/common/operands.cuh"

namespace cupric::detail::kernels {

template <class Config>
struct prologue {
  using index = typename Config::index;
  /// Apart from the values, so that several packs can be in flight.
  using inputs = packs<Config::width, typename Config::pass0::loads>;

  const addressing<Config>& memory;
  const typename Config::constants& constants;

  /// The step has the matrix's axes, or both as one. `column` is a multiple of the width.
  __device__ __forceinline__ void fetch(inputs& in, index row, index column, index columns) const {
    position<Config> at{{row}};
    at.along[Config::rank - 1] = Config::rank == 1 ? row * columns + column : column;
    in.load(memory, at);
  }

  __device__ __forceinline__ auto value(inputs& in, int k) const {
    packs<Config::width, typename Config::pass0::stores> out;
    nothing unused;
    Config::pass0::element(constants, {}, unused, in, out, k);
    return out.values[k];
  }
};

}  // namespace cupric::detail::kernels
