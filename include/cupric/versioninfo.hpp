#pragma once

#include <string>

#include "cupric/detail/api.hpp"

namespace cupric {

/// What `cupric doctor` prints: the driver, cards, toolkit, libraries, cache and memory limit, and the
/// result of running a small kernel. Problems are part of the text, each with its cure, and are not thrown.
CUPRIC_API std::string versioninfo();

}  // namespace cupric
