// The functions of cuda_bf16.h. Its types must be declared first.
#pragma once

#include "cupric/detail/cpu_library/half_functions.hpp"
#include "cupric/detail/cpu_library/half_limits.hpp"

// A partial specialisation, so that a program can have its own.
template <std::same_as<__nv_bfloat16> T>
struct std::numeric_limits<T> : cupric::detail::halves::limits<T, __nv_bfloat16_raw, 8> {};

namespace cupric::detail::halves {
using bf16 = format<__nv_bfloat16, cupric::bfloat16>;
}

CUPRIC_HALF_FUNCTIONS(__nv_bfloat16, __nv_bfloat162, cupric::detail::halves::bf16, bfloat16)
