// Outside CMake, clang may assume strict aliasing. This makes the usual casts safe even so, and the library
// refuses kernels with others. It must come before the vector types are defined.
#pragma once

#ifdef __clang__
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
#endif
