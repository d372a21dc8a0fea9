#pragma GCC system_header
#if __has_include_next(<math_constants.h>)
#include_next <math_constants.h>
#else
#include "cupric/detail/cpu_library/constants.hpp"
#endif
