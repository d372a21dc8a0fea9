#pragma GCC system_header
#if __has_include_next(<cuda_profiler_api.h>)
#include_next <cuda_profiler_api.h>
#else
#include <cuda_runtime.h>
#endif
