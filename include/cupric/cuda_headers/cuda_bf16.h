#pragma GCC system_header
#include <cuda_fp16.h>
#if __has_include(<crt/host_defines.h>) && __has_include_next(<cuda_bf16.h>)
#if __cplusplus >= 202002L && !defined(__CUDACC__)
#include "cupric/detail/cpu_library/pair_assignment.hpp"
#define __nv_bfloat162(...) CUPRIC_PAIR_NAME(__nv_bfloat162, __VA_ARGS__)
#endif
#include_next <cuda_bf16.h>
#undef __nv_bfloat162
// Host code that came here through cuBLAS has no use for these. If kernel.hpp comes later, it adds them.
#ifdef CUPRIC_CPU_LANGUAGE
#include "cupric/detail/cpu_library/bf16_functions.hpp"
#endif
#else
#include "cupric/kernel.hpp"
#include "cupric/detail/cpu_library/half_types.hpp"
#include "cupric/detail/cpu_library/bf16_functions.hpp"
#endif
