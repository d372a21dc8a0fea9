#pragma once

#include "cupric/detail/device_source.hpp"

#define CUPRIC_JOIN_TOKENS(a, b) a##b
#define CUPRIC_NUMBERED(name, number) CUPRIC_JOIN_TOKENS(name, number)

/// Device code inside a .cpp file, at global scope. It takes no preprocessor directives, and on the GPU it
/// sees only other device code. The alias `cu` is known in it.
#define CUPRIC_DEVICE_CODE(...)                                          \
  namespace cu = ::cupric;                                               \
  static const ::cupric::detail::source_registration CUPRIC_NUMBERED(    \
      cupric_device_code_, __COUNTER__){CUPRIC_TEXT_HERE(#__VA_ARGS__)}; \
  __VA_ARGS__
