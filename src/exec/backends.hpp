#pragma once

#include "backend/backend.hpp"

namespace cupric::detail::exec {

/// That device's back end, behind the wrappers that verify, capture and profile its work.
backend& backend_for(device place);

}  // namespace cupric::detail::exec
