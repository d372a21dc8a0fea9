// The functions of cuda_bf16.h. Its types must be declared first.
#pragma once

#include "cupric/detail/cpu_library/half_functions.hpp"

namespace cupric::detail::halves {
using bf16 = format<__nv_bfloat16, cupric::bfloat16>;
}

CUPRIC_HALF_FUNCTIONS(__nv_bfloat16, __nv_bfloat162, cupric::detail::halves::bf16, bfloat16)
