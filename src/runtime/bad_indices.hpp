// Indices from arrays that turn out to be out of range, on either device.
#pragma once

#include <cstdint>

#include "device/kernels/geometry.cuh"

namespace cupric::detail {

[[noreturn]] void refuse_array_index(std::int64_t index, std::int64_t extent);

/// Where kernels on any GPU put one. Call it under the library lock, with a GPU current.
kernels::bad_index* bad_index_report();

/// Throws `index_error` if a kernel has put one there since the last call. Call it under the library lock.
void report_bad_index();

}  // namespace cupric::detail
