// The toolkit's headers define int64_t as `long long`, where ours is `long`. This renames theirs.
#if __CUDACC_VER_MAJOR__ == 12
#include "device/language/iterator_traits.cuh"
#endif

using cupric_int64 = long long;
using cupric_uint64 = unsigned long long;
using cupric_intptr = long long;
using cupric_uintptr = unsigned long long;

#define int64_t cupric_int64
#define uint64_t cupric_uint64
#define intptr_t cupric_intptr
#define uintptr_t cupric_uintptr
