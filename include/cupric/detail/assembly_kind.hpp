#pragma once

#include <string_view>
#include <type_traits>

namespace cupric::detail {

enum class assembly_kind { host, ptx, no_instructions };

/// From the source text between the parentheses of an `asm` statement. A template, so that it costs little
/// to include.
template <class Text = std::string_view>
constexpr assembly_kind kind_of_assembly(std::type_identity_t<Text> source) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  bool is_quoted = false, has_semicolon = false, has_modifier = false, is_empty = true;
  std::size_t at = 0;
  for (; at < source.size() && (is_quoted || source[at] != ':'); ++at) {
    const Text rest = source.substr(at);
    if (rest[0] == '"') {
      is_quoted = !is_quoted;
    } else if (rest[0] == '\\') {
      ++at;
    } else if (is_quoted && rest[0] != ' ') {
      is_empty = false;
      has_semicolon |= rest[0] == ';';
      // As in `add.f32`. A few instructions and directives have none.
      has_modifier |= rest.size() > 2 && is_letter(rest[0]) && rest[1] == '.' && is_letter(rest[2]);
      for (const Text bare : {"exit;", "trap;", "brkpt;", ".reg ", ".pragma "})
        has_modifier |= rest.starts_with(bare);
    }
  }
  if (has_semicolon && has_modifier) return assembly_kind::ptx;
  const bool has_outputs = source.find("\"=", at) != Text::npos;
  return (is_empty || source.starts_with("\"//")) && !has_outputs ? assembly_kind::no_instructions
                                                                  : assembly_kind::host;
}

}  // namespace cupric::detail
