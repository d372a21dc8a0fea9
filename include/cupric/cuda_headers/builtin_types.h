#pragma GCC system_header
#if __has_include(<crt/host_defines.h>) && __has_include_next(<builtin_types.h>)
#include_next <builtin_types.h>
#else
#include "cupric/kernel.hpp"
#endif
