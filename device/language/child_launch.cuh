// `cupric::launch` inside a kernel.
#pragma once

#include "device/language/fault_report.cuh"
#include "device/language/faults.cuh"
#include "device/language/standard_types.cuh"

namespace cupric {

struct dimensions {
  template <class X, class Y = int, class Z = int>
    requires std::is_integral_v<X>
  __device__ constexpr dimensions(X x, Y y = 1, Z z = 1) : x(x), y(y), z(z) {}

  template <class Triple>
    requires(!std::is_arithmetic_v<Triple>)
  __device__ constexpr dimensions(const Triple& t) : dimensions(t.x, t.y, t.z) {}

  long long x, y, z;
};

namespace detail {

struct byte_count {
  template <class Integer>
  __device__ constexpr byte_count(Integer value) : value(value) {}

  long long value;
};

/// A count that does not fit stays too large, so the device runtime refuses it.
__device__ inline unsigned saturated(long long count) { return count < 0 || count > ~0U ? ~0U : count; }
__device__ inline dim3 as_dim3(const dimensions& counts) {
  return {saturated(counts.x), saturated(counts.y), saturated(counts.z)};
}

}  // namespace detail

/// The fields that a child's launch can have.
struct launch_config {
  dimensions threads = 1, blocks = 1;
  detail::byte_count shared_bytes = 0;
};

template <auto Kernel, class... Arguments>
__device__ void launch(const launch_config& config, const Arguments&... arguments) {
  if (config.blocks.x == 0 || config.blocks.y == 0 || config.blocks.z == 0) return;
  // clang-format off
  Kernel<<<detail::as_dim3(config.blocks), detail::as_dim3(config.threads),
           detail::saturated(config.shared_bytes.value)>>>(arguments...);
  // clang-format on
#ifdef __CUDACC_RDC__
  if (const int status = cudaGetLastError())
    detail::end_thread(detail::fault_kind::child_launch,
                       [&](detail::fault_report& report) { report.place = status; });
#endif
}

}  // namespace cupric
