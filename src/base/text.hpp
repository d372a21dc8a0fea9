// Building messages and generated source from pieces.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail {

inline std::string_view to_text(std::string_view piece) { return piece; }
inline std::string to_text(char piece) { return {piece}; }
std::string to_text(double number);

template <std::integral Integer>
std::string to_text(Integer number) {
  return std::to_string(number);
}

/// Joins anything that has a `to_text`.
template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string text;
  ((text += to_text(pieces)), ...);
  return text;
}

template <class Range>
std::string join(const Range& pieces, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& piece : pieces) {
    if (!first) text += separator;
    text += to_text(piece);
    first = false;
  }
  return text;
}

/// For a C function that takes an array of strings. It ends with null, and points into `texts`.
std::vector<const char*> c_strings(const std::vector<std::string>& texts);

/// As a C++ string literal. Every byte keeps its value.
std::string quoted_literal(std::string_view text);

/// "512 B", "1.50 GiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace cupric::detail
