#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cooperative_groups/memcpy_async.h>
#else
#include "cupric/detail/cpu_library/group_algorithms.hpp"
#include "cupric/detail/cpu_library/pipeline_primitives.hpp"
#endif
