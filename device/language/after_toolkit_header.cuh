// Undoes before_toolkit_header.cuh.
#undef int64_t
#undef uint64_t
#undef intptr_t
#undef uintptr_t

namespace cuda::std {
using int64_t = long long;
using uint64_t = unsigned long long;
}  // namespace cuda::std
