#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace cupric::detail {

std::string to_text(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](const std::string& text) { return text.c_str(); });
  return pointers;
}

std::string quoted_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {
      literal += static_cast<char>(byte);
    } else {
      literal += concat('\\', byte >> 6, byte >> 3 & 7, byte & 7);
    }
  }
  return literal + '"';
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return concat(bytes, " B");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  std::array<char, 16> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), amount, std::chars_format::fixed, 2).ptr;
  return concat(std::string_view(digits.data(), end), ' ', units.at(unit));
}

}  // namespace cupric::detail
