// Like <cassert>, it follows NDEBUG each time it is included.
#include "device/language/faults.cuh"

#undef assert
#ifdef NDEBUG
#define assert(...) static_cast<void>(0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? static_cast<void>(0) : ::cupric::detail::fail_assertion(#__VA_ARGS__, __FILE__, __LINE__))
#endif
