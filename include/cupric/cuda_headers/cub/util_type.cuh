#pragma GCC system_header
#if __has_include_next(<cub/util_type.cuh>)
#include_next <cub/util_type.cuh>
#else
#include "cupric/detail/cpu_library/cub/types.hpp"
#endif
