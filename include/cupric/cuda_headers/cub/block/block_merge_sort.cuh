#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cub/block/block_merge_sort.cuh>
#else
#include "cupric/detail/cpu_library/cub/sort.hpp"
#endif
