// The functions of cuda_fp16.h. Its types must be declared first.
#pragma once

#include "cupric/detail/cpu_library/half_functions.hpp"

namespace cupric::detail::halves {
using fp16 = format<__half, cupric::half>;
}

CUPRIC_HALF_FUNCTIONS(__half, __half2, cupric::detail::halves::fp16, half)
