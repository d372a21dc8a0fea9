#pragma once

#include <span>

namespace cupric::detail::jit {

struct embedded_header {
  /// As an `#include` spells it.
  const char* name;
  const char* text;
};

/// The device code that the build copied into the library.
std::span<const embedded_header> embedded_headers();

}  // namespace cupric::detail::jit
