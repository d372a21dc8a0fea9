#pragma GCC system_header
#if __has_include_next(<cub/version.cuh>)
#include_next <cub/version.cuh>
#else
#define CUB_VERSION 300000
#endif
