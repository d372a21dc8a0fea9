#pragma once

#include "libs/cublas.hpp"
#include "ops/libraries/session.hpp"

namespace cupric::detail::vendor::dense {

/// cupric's own handle, on the session's stream and with that stream's workspace.
void* cublas_for(session& on);

/// One, or with `is_one` false zero, as the scale that BLAS takes for operands of that type.
const void* blas_scale(dtype type, bool is_one);

}  // namespace cupric::detail::vendor::dense
