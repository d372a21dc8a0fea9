// Includes CUPRIC_TOOLKIT_HEADER with 64-bit integer types of its own.
using cupric_int64 = long long;
using cupric_uint64 = unsigned long long;
using cupric_intptr = long long;
using cupric_uintptr = unsigned long long;

#define int64_t cupric_int64
#define uint64_t cupric_uint64
#define intptr_t cupric_intptr
#define uintptr_t cupric_uintptr
#include CUPRIC_TOOLKIT_HEADER
#undef CUPRIC_TOOLKIT_HEADER
#undef int64_t
#undef uint64_t
#undef intptr_t
#undef uintptr_t

namespace cuda::std {
using int64_t = long long;
using uint64_t = unsigned long long;
}  // namespace cuda::std
