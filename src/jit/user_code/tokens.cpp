#include "jit/user_code/tokens.hpp"

#include <algorithm>
#include <string>

namespace cupric::detail::jit {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

class lexer {
 public:
  explicit lexer(std::string_view text) : text_(text) {}

  std::vector<token> run() {
    std::vector<token> tokens;
    for (bool starts_line = true; at_ < text_.size();) {
      const std::size_t start = at_;
      if (skip_comment() || skip_splice()) continue;
      if (static_cast<unsigned char>(text_[at_]) <= ' ') {
        starts_line |= text_[at_++] == '\n';
        continue;
      }
      const token::token_kind is = starts_line && text_[at_] == '#' ? skip_directive() : skip_token();
      starts_line = false;
      tokens.push_back({is, text_.substr(start, at_ - start)});
    }
    return tokens;
  }

 private:
  bool take(std::string_view expected) {
    const bool found = text_.substr(at_).starts_with(expected);
    if (found) at_ += expected.size();
    return found;
  }

  void skip_past(std::string_view end) {
    at_ = std::min(text_.find(end, at_), text_.size() - end.size()) + end.size();
  }
  bool skip_splice() { return take("\\\n") || take("\\\r\n"); }
  bool at_line_end() const { return at_ == text_.size() || text_[at_] == '\n'; }

  bool skip_comment() {
    if (take("/*")) {
      skip_past("*/");
      return true;
    }
    if (!take("//")) return false;
    while (!at_line_end()) at_ += skip_splice() ? 0 : 1;
    return true;
  }

  token::token_kind skip_directive() {
    while (!at_line_end()) {
      if (!skip_comment() && !skip_splice()) skip_token();
    }
    return token::directive;
  }

  token::token_kind skip_token() {
    const std::size_t start = at_;
    const char first = text_[at_++];
    if (first == '"' || first == '\'') {
      while (!at_line_end() && !take({&first, 1})) {
        if (!skip_splice()) at_ = std::min(text_.size(), at_ + (text_[at_] == '\\' ? 2 : 1));
      }
      return token::literal;
    }
    if (!is_word_part(first)) {
      if (first == ':') take(":");
      if (first == '-') take(">");
      if (first == '#') take("#");
      return token::symbol;
    }
    const auto continues = [&](char c) {
      return is_word_part(c) || (is_digit(first) && (c == '.' || c == '\''));
    };
    while (at_ < text_.size() && continues(text_[at_])) ++at_;
    const std::string_view spelling = text_.substr(start, at_ - start);
    if ((spelling == "R" || spelling == "u8R") && take("\"")) {
      const std::string end = ')' + std::string(text_.substr(at_, text_.find('(', at_) - at_)) + '"';
      skip_past(end);
      return token::literal;
    }
    return is_digit(first) ? token::literal : token::word;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<token> tokenize(std::string_view text) { return lexer(text).run(); }

std::vector<token> words_of(const token& directive) { return tokenize(directive.text.substr(1)); }

bool is_any(const token& piece, std::initializer_list<std::string_view> spellings) {
  return std::find(spellings.begin(), spellings.end(), piece.text) != spellings.end();
}

std::string_view included_name(const std::vector<token>& words) {
  if (words.size() < 2 || words[0] != "include") return {};
  if (words[1].text.starts_with('"') && words[1].text.size() > 2) return words[1].text;
  if (words[1] == "<" && words.back() == ">") return {words[1].text.data(), words.back().text.data() + 1};
  return {};
}

}  // namespace cupric::detail::jit
