#pragma GCC system_header
#if __has_include(<crt/host_defines.h>) && __has_include_next(<vector_functions.h>)
#include_next <vector_functions.h>
#else
#include "cupric/detail/cpu_language/vector_types.hpp"
#endif
