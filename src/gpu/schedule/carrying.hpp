// Spares a step's last pass the costliest value that the one before it has computed.
#pragma once

#include "gpu/schedule/schedule.hpp"

namespace cupric::detail::gpu {

inline constexpr int most_carriers = 32;

/// Sets the form's `carried` and `carrier`, if that pays. `places` has a bit for each operand whose elements
/// have a place on chip that may be written once the last pass no longer loads them.
void choose_carried(const step& work, unsigned places, variant& form);

}  // namespace cupric::detail::gpu
