#pragma once

#include "base/text.hpp"
#include "cupric/version.hpp"

namespace cupric::detail {

inline std::string library_version() {
  return concat(CUPRIC_VERSION_MAJOR, '.', CUPRIC_VERSION_MINOR, '.', CUPRIC_VERSION_PATCH);
}

}  // namespace cupric::detail
