// Just enough of C++'s lexical rules to find names in device code.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

namespace cupric::detail::jit {

struct token {
  /// A directive is one token, to the end of its last line.
  enum token_kind { word, literal, symbol, directive };
  token_kind kind;
  /// A part of the text that was cut.
  std::string_view text;

  bool operator==(std::string_view spelling) const { return text == spelling; }
};

/// Leaves out comments. Any text is accepted.
std::vector<token> tokenize(std::string_view text);
/// What follows a directive's `#`.
std::vector<token> words_of(const token& directive);

bool is_any(const token& piece, std::initializer_list<std::string_view> spellings);
/// The `"name"` or `<name>` of a directive's words, if they are an `#include`.
std::string_view included_name(const std::vector<token>& words);

}  // namespace cupric::detail::jit
