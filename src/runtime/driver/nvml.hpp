// NVML, the driver's library for watching cards. Cards go by the driver's numbers, usable or not.
#pragma once

#include <string>

#include "base/os/shared_library.hpp"
#include "cupric/device.hpp"

namespace cupric::detail {

/// Loaded and started on first use. Throws `driver_error` if that fails.
const os::shared_library& nvml_library();

/// As nvidia-smi writes it. Empty if the driver does not say.
std::string uuid_of_card(int index);

/// Leaves out whatever NVML does not tell, which is everything if it is missing.
device_telemetry telemetry_of_card(int index);

}  // namespace cupric::detail
