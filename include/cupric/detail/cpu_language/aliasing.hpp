// CUDA code reads memory as any type that it likes, so the host's compiler must not assume strict aliasing.
// This comes before all other code: g++ does not inline a function from after the pragma into one before it.
#pragma once

#ifdef __clang__
// clang has no such pragma. CMake gives it -fno-strict-aliasing; elsewhere these make the usual casts safe,
// and the library refuses kernels with others.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-attributes"
#define CUPRIC_MAY_ALIAS(name)               \
  struct __attribute__((may_alias)) name##2; \
  struct __attribute__((may_alias)) name##4;
// clang-format off
CUPRIC_MAY_ALIAS(char) CUPRIC_MAY_ALIAS(short) CUPRIC_MAY_ALIAS(int) CUPRIC_MAY_ALIAS(long) CUPRIC_MAY_ALIAS(longlong)
CUPRIC_MAY_ALIAS(uchar) CUPRIC_MAY_ALIAS(ushort) CUPRIC_MAY_ALIAS(uint) CUPRIC_MAY_ALIAS(ulong)
CUPRIC_MAY_ALIAS(ulonglong) CUPRIC_MAY_ALIAS(float) CUPRIC_MAY_ALIAS(double)
// clang-format on
#undef CUPRIC_MAY_ALIAS
#pragma clang diagnostic pop
#elif defined(__OPTIMIZE__)
#pragma GCC optimize("no-strict-aliasing")
#pragma GCC diagnostic ignored "-Wstrict-aliasing"
#endif
