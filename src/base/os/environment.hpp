#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cupric::detail::os {

/// A variable's value. An empty one counts as unset.
std::optional<std::string> environment(const char* name);

/// A variable that holds a count. Throws if it holds anything but a whole number from `least` to `most`.
std::optional<std::int64_t> environment_count(const char* name, std::int64_t least, std::int64_t most);

}  // namespace cupric::detail::os
