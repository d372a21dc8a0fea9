#pragma GCC system_header
#ifdef __CUDACC__
#include_next <cub/cub.cuh>
#else
#include "cupric/detail/cpu_library/cub/arrangement.hpp"
#include "cupric/detail/cpu_library/cub/neighbours.hpp"
#include "cupric/detail/cpu_library/cub/reduce.hpp"
#include "cupric/detail/cpu_library/cub/scan.hpp"
#include "cupric/detail/cpu_library/cub/sort.hpp"
#include "cupric/detail/cpu_library/cub/threads.hpp"
#endif
