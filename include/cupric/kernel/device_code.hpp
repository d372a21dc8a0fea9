#pragma once

#include "cupric/detail/device_source.hpp"

#define CUPRIC_JOIN_TOKENS(a, b) a##b
#define CUPRIC_NUMBERED(name, number) CUPRIC_JOIN_TOKENS(name, number)

#define CUPRIC_REGISTER_DEVICE_CODE(text)                                                 \
  namespace cu = ::cupric;                                                                \
  static const ::cupric::detail::source_registration CUPRIC_NUMBERED(cupric_device_code_, \
                                                                     __COUNTER__){CUPRIC_TEXT_HERE(text)};

/// Device code inside a .cpp file, at global scope. It takes no preprocessor directives, and on the GPU it
/// sees only other device code. The alias `cu` is known in it.
#define CUPRIC_DEVICE_CODE(...)             \
  CUPRIC_REGISTER_DEVICE_CODE(#__VA_ARGS__) \
  __VA_ARGS__

// cupric-embed writes this in its place if it edits the code, since the GPU gets the original.
#define CUPRIC_ADAPTED_DEVICE_CODE(original, ...) CUPRIC_REGISTER_DEVICE_CODE(original) __VA_ARGS__
