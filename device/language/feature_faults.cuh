// More kinds of `fault_report`. Both sides compile this header.
#pragma once

#include "device/language/fault_report.cuh"

namespace cupric::detail {

/// The report's `place` is the device runtime's status.
inline constexpr fault_kind failed_child_launch{-1};
/// Its `place` is 1 for `tex1Dfetch`, and 0 for `tex1D`.
inline constexpr fault_kind missing_texture_object{-2};

}  // namespace cupric::detail
