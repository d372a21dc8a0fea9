// An element-wise step's matrix, for a kernel that takes them in packs in place of an array's.
#pragma once

#include "device/kernels/common/operands.cuh"

namespace cupric::detail::kernels {

template <class Form>
struct feed {
  using index = typename Form::index;
  /// Apart from the values, so that several packs can be in flight.
  using inputs = packs<Form::width, typename Form::pass0::loads>;

  const addressing<Form>& memory;
  const typename Form::constants& constants;

  /// The step has the matrix's axes, or both as one. `column` is a multiple of the width.
  __device__ __forceinline__ void fetch(inputs& in, index row, index column, index columns) const {
    position<Form> at{{row}};
    at.along[Form::rank - 1] = Form::rank == 1 ? row * columns + column : column;
    in.load(memory, at);
  }

  __device__ __forceinline__ auto value(inputs& in, int k) const {
    packs<Form::width, typename Form::pass0::stores> out;
    nothing unused;
    Form::pass0::element(constants, {}, unused, in, out, k);
    return out.values[k];
  }
};

}  // namespace cupric::detail::kernels
