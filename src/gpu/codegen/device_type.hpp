#pragma once

#include <string>

#include "base/element_types.hpp"

namespace cupric::detail::gpu {

/// How device code spells an element type.
std::string device_type(dtype type);

}  // namespace cupric::detail::gpu
