#pragma GCC system_header
#if __has_include(<crt/host_defines.h>) && __has_include_next(<cuComplex.h>)
#include_next <cuComplex.h>
#else
#include "cupric/detail/cpu_library/complex.hpp"
#endif
