// Tokens that know where they came from.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "jit/user_code/scanner.hpp"

namespace cupric::detail::jit::reading {

struct place {
  std::string_view file;
  int line = 0;

  friend auto operator<=>(const place&, const place&) = default;
};

struct word : token {
  place where = {};
  /// Set only on the mark that `read_code` puts where the compilers differ.
  int difference = -1;

  bool is_identifier() const { return kind == identifier; }
};

using words = std::vector<word>;
using word_span = std::span<const word>;

inline bool have_same_text(word_span a, word_span b) {
  return std::ranges::equal(a, b, {}, &word::text, &word::text);
}

inline bool has_any(word_span code, std::initializer_list<std::string_view> spellings) {
  return std::ranges::any_of(code, [&](const word& each) { return is_any(each, spellings); });
}

/// The position after the bracket that closes the `(`, `[`, `{` or `<` at `start`, or else the end.
inline std::size_t past_group(word_span code, std::size_t start) {
  const bool is_angled = code[start] == "<";
  int depth = 0;
  for (std::size_t at = start; at < code.size(); ++at) {
    const bool opens = is_any(code[at], {"(", "[", "{"}), closes = is_any(code[at], {")", "]", "}"});
    if (!is_angled) {
      depth += opens - closes;
    } else if (opens) {
      at = past_group(code, at) - 1;
    } else if (closes || code[at] == ";") {
      // It was a comparison.
      return start + 1;
    } else {
      depth += (code[at] == "<") - (code[at] == ">");
    }
    if (depth == 0) return at + 1;
  }
  return code.size();
}

/// The parts between commas that are outside parentheses.
inline std::vector<word_span> split_at_commas(word_span code) {
  std::vector<word_span> parts;
  std::size_t start = 0;
  for (std::size_t at = 0; at < code.size(); at = code[at] == "(" ? past_group(code, at) : at + 1) {
    if (code[at] != ",") continue;
    parts.push_back(code.subspan(start, at - start));
    start = at + 1;
  }
  parts.push_back(code.subspan(start));
  return parts;
}

/// What is between the bracket at `start` and its partner.
inline word_span inside_group(word_span code, std::size_t start) {
  return code.subspan(start + 1, std::max(past_group(code, start), start + 2) - start - 2);
}

/// On one line, with a space wherever the source has any between two words.
inline std::string spelled(word_span code) {
  std::string text;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (at > 0 && code[at - 1].text.data() + code[at - 1].text.size() != code[at].text.data()) text += ' ';
    text += code[at].text;
  }
  return text;
}

/// The text must outlive them. Lines are counted from `start`.
inline words words_of(std::string_view text, place start = {}) {
  words all;
  const char* counted = text.data();
  for (const token& each : tokenize(text)) {
    start.line += static_cast<int>(std::count(counted, each.text.data(), '\n'));
    counted = each.text.data();
    all.push_back({each, start});
  }
  return all;
}

/// What follows a directive's `#`. Empty for any other word.
inline words directive_words(const word& directive) {
  return directive.kind == token::directive ? words_of(directive.text.substr(1), directive.where) : words();
}

}  // namespace cupric::detail::jit::reading
