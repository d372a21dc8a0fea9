// The toolkit's cuda_fp16.h and cuda_bf16.h hide their device functions from a host compiler. This adds them
// if those headers came before kernel.hpp. Otherwise cupric's headers of the same names do.
#pragma once

#define CUPRIC_CPU_LANGUAGE

#ifdef __CUDA_FP16_H__
#include "cupric/detail/cpu_library/fp16_functions.hpp"
#endif
#ifdef __CUDA_BF16_H__
#include "cupric/detail/cpu_library/bf16_functions.hpp"
#endif
