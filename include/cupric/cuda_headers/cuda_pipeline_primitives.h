#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cuda_pipeline_primitives.h>
#else
#include "cupric/detail/cpu_library/pipeline_primitives.hpp"
#endif
