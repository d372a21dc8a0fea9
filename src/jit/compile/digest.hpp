#pragma once

#include <string>
#include <string_view>

namespace cupric::detail::jit {

inline constexpr std::size_t digest_length = 32;

/// XXH3's 128 bits, in hexadecimal.
std::string digest(std::string_view bytes);

}  // namespace cupric::detail::jit
