#pragma once

#include "device/language/fault_report.cuh"

namespace cupric::detail {

/// The report's `place` is the device runtime's status.
inline constexpr fault_kind failed_child_launch{-1};

}  // namespace cupric::detail
