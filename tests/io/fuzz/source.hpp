#pragma once

#include <cstdint>
#include <cstdlib>

#include "io/file_errors.hpp"

namespace cupric::test {

/// Reads from the front of `rest`.
inline detail::byte_source source_of(std::string_view& rest) {
  return [&rest](char* into, std::size_t bytes) {
    const std::size_t count = rest.copy(into, bytes);
    rest.remove_prefix(count);
    return count;
  };
}

inline void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace cupric::test
