#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cub/thread/thread_reduce.cuh>
#else
#include "cupric/detail/cpu_library/cub/reduce.hpp"
#endif
