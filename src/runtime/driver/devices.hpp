#pragma once

#include <string>

#include "cupric/device.hpp"

namespace cupric {

/// `cpu` or `gpu:0`.
std::string to_text(device d);

}  // namespace cupric
