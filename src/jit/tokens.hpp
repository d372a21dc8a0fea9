// Just enough of C++'s lexical rules to find names in device code.
#pragma once

#include <string_view>
#include <vector>

namespace cupric::detail::jit {

struct token {
  /// A directive is one token, to the end of its last line.
  enum kind { word, literal, symbol, directive };
  kind is;
  /// A part of the text that was cut.
  std::string_view text;

  bool operator==(std::string_view spelling) const { return text == spelling; }
};

/// Leaves out comments. Any text is accepted.
std::vector<token> tokenize(std::string_view text);

}  // namespace cupric::detail::jit
