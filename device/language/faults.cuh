// Failures that end one thread and leave the context usable, where a trap would ruin it.
#pragma once

#include "device/language/fault_report.cuh"

extern "C" {
__device__ cupric::detail::fault_channel cupric_faults;
__device__ unsigned long long cupric_grid_arrivals;
}

namespace cupric::detail {

/// If the text does not fit, its start is cut off.
template <int Capacity>
__device__ void copy_text(char (&to)[Capacity], const char* from) {
  int length = 0;
  while (from[length] != 0) ++length;
  const int skipped = length < Capacity ? 0 : length - Capacity + 1;
#pragma unroll 1
  for (int at = skipped; at <= length; ++at) to[at - skipped] = from[at];
}

/// The first thread to fail writes the report.
template <class Describe>
[[noreturn]] __device__ __forceinline__ void end_thread(fault_kind kind, Describe describe) {
  if (atomicExch(&cupric_faults.claimed, 1) == 0) {
    fault_report& report = *cupric_faults.report;
    report.block[0] = blockIdx.x, report.block[1] = blockIdx.y, report.block[2] = blockIdx.z;
    report.thread[0] = threadIdx.x, report.thread[1] = threadIdx.y, report.thread[2] = threadIdx.z;
    describe(report);
    __threadfence_system();
    *static_cast<volatile fault_kind*>(&report.kind) = kind;
  }
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

[[noreturn]] __device__ __noinline__ inline void refuse_index(long long index, long long extent, int axis) {
  end_thread(fault_kind::index, [&](fault_report& report) {
    report.index = index, report.extent = extent, report.place = axis;
  });
}

[[noreturn]] __device__ __noinline__ inline void fail_assertion(const char* condition, const char* file,
                                                                int line) {
  end_thread(fault_kind::assertion, [&](fault_report& report) {
    copy_text(report.condition, condition);
    copy_text(report.file, file);
    report.place = line;
  });
}

}  // namespace cupric::detail
