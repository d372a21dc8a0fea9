// The functions of cuda_fp16.h. Its types must be declared first.
#pragma once

#include "cupric/detail/cpu_library/half_functions.hpp"
#include "cupric/detail/cpu_library/half_limits.hpp"

// A partial specialisation, so that a program can have its own.
template <std::same_as<__half> T>
struct std::numeric_limits<T> : cupric::detail::halves::limits<T, __half_raw, 11> {};

namespace cupric::detail::halves {
using fp16 = format<__half, cupric::half>;
}

CUPRIC_HALF_FUNCTIONS(__half, __half2, cupric::detail::halves::fp16, half)
