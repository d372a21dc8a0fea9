// Indices from arrays that turn out to be out of range, on either device.
#pragma once

#include <cstdint>

#include "device/kernels/common/geometry.cuh"

namespace cupric::detail {

class stream;

[[noreturn]] void refuse_array_index(std::int64_t index, std::int64_t extent);

/// Where the next launch on that stream puts one. Call it under the stream order lock, with the GPU current.
kernels::bad_index* bad_index_report(stream& on);

}  // namespace cupric::detail
