#pragma once

#include "backend/backend.hpp"

namespace cupric::detail::cpu {

/// Its work is done when a call returns.
backend& the_backend();

}  // namespace cupric::detail::cpu
