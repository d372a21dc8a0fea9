#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/element_types.hpp"

namespace cupric::detail {

/// Elements as NumPy prints them side by side, all of one width. `alone` is for a 0-d array's.
std::vector<std::string> format_elements(dtype type, std::span<const std::byte> elements, bool alone);

}  // namespace cupric::detail
