#pragma once

#include <string>
#include <string_view>

#include "base/os/shared_library.hpp"

namespace cupric::detail::toolkit {

/// Our own words for a status, since a stub or a driver that failed to start has none.
struct known_status {
  int code;
  std::string_view name;
  std::string_view cause;
  std::string_view cure;
};

inline constexpr int stub_library = 34, no_device = 100, driver_mismatch = 803, compat_refused = 804;

const known_status* find_status(int code);
/// `CUDA_ERROR_NAME (number)`. The library is asked only for codes that we do not know.
std::string status_name(int code, const os::shared_library& library);

}  // namespace cupric::detail::toolkit
