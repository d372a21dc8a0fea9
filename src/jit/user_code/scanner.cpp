#include "jit/user_code/scanner.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "base/text.hpp"

namespace cupric::detail::jit {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_identifier_char(char c) {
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
      const token::token_kind kind = starts_line && text_[at_] == '#' ? skip_directive() : skip_token();
      starts_line = false;
      tokens.push_back({kind, text_.substr(start, at_ - start)});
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
    if (!is_identifier_char(first)) {
      if (first == ':') take(":");
      if (first == '-') take(">");
      if (first == '#') take("#");
      return token::punctuator;
    }
    const auto continues = [&](char c) {
      return is_identifier_char(c) || (is_digit(first) && (c == '.' || c == '\''));
    };
    while (at_ < text_.size() && continues(text_[at_])) ++at_;
    const std::string_view spelling = text_.substr(start, at_ - start);
    if ((spelling == "R" || spelling == "u8R") && take("\"")) {
      const std::string end = ')' + std::string(text_.substr(at_, text_.find('(', at_) - at_)) + '"';
      skip_past(end);
      return token::literal;
    }
    return is_digit(first) ? token::literal : token::identifier;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

/// Keywords before parentheses that are not the name being declared.
bool is_attribute(const token& current) {
  return is_any(current, {"__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__align__",
                          "__attribute__", "alignas", "decltype", "requires", "static_assert", "noexcept"});
}

class parser {
 public:
  explicit parser(std::string_view text) : tokens_(tokenize(text)) {}

  symbol_index run() {
    for (std::size_t index = 0; index < tokens_.size(); ++index) {
      read_directive(directive_tokens(tokens_[index]));
      if (tokens_[index].kind == token::identifier) ++found_.occurrences[std::string(tokens_[index].text)];
      if (tokens_[index] == "static") note_static_variables(index);
      if (index > 0 && is_any(tokens_[index - 1],
                              {"auto", "bool", "int", "long", "unsigned", "size_t", "float", "double"})) {
        found_.locals.emplace(tokens_[index].text);
      }
    }
    while (at_ < tokens_.size()) {
      const std::size_t start = at_;
      if (read_scope_change()) continue;
      const bool c_linkage = peek() == "extern" && peek(1).kind == token::literal;
      is_static_ = false;
      read_declaration();
      find_shared_arrays(start, c_linkage);
    }
    return std::move(found_);
  }

 private:
  /// What one brace opened: some namespaces (an anonymous one has no name), or else `extern "C"`.
  using scope = std::vector<std::string_view>;

  const token& peek(std::size_t ahead = 0) const {
    static constexpr token end{token::punctuator, ";"};
    return at_ + ahead < tokens_.size() ? tokens_[at_ + ahead] : end;
  }

  declaration& declare(std::string_view name) {
    declaration added{.name = std::string(name), .scope = "", .is_internal = is_static_};
    for (const scope& opened : scopes_) {
      for (const std::string_view part : opened) {
        added.is_internal |= part.empty();
        if (!part.empty()) added.scope += concat(part, "::");
      }
    }
    return found_.declarations.emplace_back(std::move(added));
  }

  void read_directive(const std::vector<token>& tokens) {
    if (tokens.size() < 2) return;
    if (tokens[0] == "define") found_.macros.emplace(tokens[1].text);
    if (tokens[0] == "define" && std::count(tokens.begin(), tokens.end(), "__shared__") > 0)
      note_shared_arrays(tokens, "", true);
    for (const token& current : tokens) {
      found_.pastes_tokens |= current == "##";
      if (current.kind == token::identifier) ++found_.occurrences[std::string(current.text)];
    }
  }

  void note_static_variables(std::size_t index) {
    bool is_constant = index > 0 && is_any(tokens_[index - 1], {"const", "constexpr"});
    for (int depth = 0; index + 1 < tokens_.size() && tokens_[index] != ";"; ++index) {
      const token& current = tokens_[index];
      depth += (current == "<") - (current == ">");
      if (depth == 0)
        is_constant = is_any(current, {"const", "constexpr"}) || (is_constant && current != "*");
      if (is_constant && is_any(current, {"=", "[", "{"})) return;
      if (!is_constant && current.kind == token::identifier) found_.mutable_statics.emplace(current.text);
    }
  }

  bool read_scope_change() {
    if (peek().kind == token::directive || peek() == "}") {
      if (peek() == "}" && !scopes_.empty()) scopes_.pop_back();
      ++at_;
      return true;
    }
    if (peek() == "extern" && peek(1).kind == token::literal && peek(2) == "{") {
      scopes_.emplace_back();
      at_ += 3;
      return true;
    }
    std::size_t ahead = peek() == "inline" ? 1 : 0;
    if (peek(ahead) != "namespace") return false;
    scope names;
    for (++ahead; peek(ahead).kind == token::identifier || peek(ahead) == "::"; ++ahead) {
      if (peek(ahead).kind == token::identifier) names.push_back(peek(ahead).text);
    }
    if (peek(ahead) != "{") return false;
    scopes_.push_back(names.empty() ? scope{""} : names);
    at_ += ahead + 1;
    return true;
  }

  /// From an opening bracket to just past the one that closes it.
  void skip_group() {
    const bool angled = peek() == "<";
    int depth = 0;
    do {
      if (angled && is_any(peek(), {"(", "[", "{"})) {
        skip_group();
        continue;
      }
      if (angled && peek() == ";") return;
      depth += angled ? (peek() == "<") - (peek() == ">")
                      : is_any(peek(), {"(", "[", "{"}) - is_any(peek(), {")", "]", "}"});
      ++at_;
    } while (depth > 0 && at_ < tokens_.size());
  }

  void skip_until(std::initializer_list<std::string_view> stops) {
    while (peek() != ";" && !is_any(peek(), stops)) {
      if (is_any(peek(), {"(", "[", "{"})) {
        skip_group();
      } else {
        ++at_;
      }
    }
  }

  /// Reads at least one token.
  void read_declaration() {
    std::string_view name;
    bool is_kernel = false, is_constant = false, is_extern = false;
    for (;;) {
      const token& current = peek();
      if (is_attribute(current) || (current == "[" && peek(1) == "[")) {
        at_ += current.kind == token::identifier;
        if (is_any(peek(), {"(", "["})) skip_group();
      } else if (current == "<") {
        skip_group();
      } else if (is_any(current, {"struct", "class", "union", "enum"})) {
        read_type();
      } else if (current == "operator" || current == "(") {
        return read_function(name, is_kernel);
      } else if (is_any(current, {"=", "[", "{", ",", ";"})) {
        if (!name.empty()) {
          declaration& variable = declare(std::exchange(name, {}));
          variable.is_variable = !is_constant;
          variable.is_constant = is_constant;
          variable.is_definition = !is_extern;
        }
        skip_until({","});
        if (at_++ >= tokens_.size() || tokens_[at_ - 1] == ";") return;
      } else {
        is_static_ |= current == "static";
        is_kernel |= current == "__global__";
        is_extern |= current == "extern" && peek(1).kind != token::literal;
        is_constant = is_any(current, {"const", "constexpr", "using", "typedef", "concept"}) ||
                      (is_constant && current != "*");
        if (current.kind == token::identifier) name = current.text;
        ++at_;
      }
    }
  }

  void read_type() {
    const bool has_bare_values = peek() == "enum" && !is_any(peek(1), {"class", "struct"});
    for (++at_; is_any(peek(), {"class", "struct"}) || is_attribute(peek());) {
      if (is_attribute(tokens_[at_++])) skip_group();
    }
    // Anything else, such as `struct point origin;`, only uses the type.
    const bool is_named = peek().kind == token::identifier;
    if (is_named && !is_any(peek(1), {"{", ":", "<", ";", "final"})) return;
    if (is_named) declare(peek().text).is_definition = peek(1) != ";";
    skip_until({"{"});
    if (peek() != "{") return;
    const std::size_t start = at_;
    skip_group();
    for (std::size_t index = start + 1; has_bare_values && index < at_; ++index) {
      if (tokens_[index].kind == token::identifier && is_any(tokens_[index - 1], {"{", ","}))
        declare(tokens_[index].text);
    }
  }

  void read_function(std::string_view name, bool is_kernel) {
    // An out-of-line definition belongs to the class or namespace that it names.
    std::string qualifier;
    for (std::size_t at = at_;
         at >= 3 && tokens_[at - 2] == "::" && tokens_[at - 3].kind == token::identifier; at -= 2) {
      qualifier.insert(0, concat(tokens_[at - 3].text, "::"));
    }
    const bool is_operator = peek() == "operator";
    skip_until({"{"});
    declaration& function = declare(is_operator ? "operator" : name);
    function.scope += qualifier;
    function.is_kernel = is_kernel;
    function.is_definition = peek() == "{";
    skip_group();
  }

  void find_shared_arrays(std::size_t start, bool c_linkage) {
    std::string mangled_scope;
    for (const scope& opened : scopes_) {
      c_linkage |= opened.empty();
      for (const std::string_view part : opened)
        mangled_scope += part.empty() ? "12_GLOBAL__N_1" : concat(part.size(), part);
    }
    note_shared_arrays(std::span(tokens_).subspan(start, std::min(at_, tokens_.size()) - start),
                       mangled_scope, c_linkage);
  }

  void note_shared_arrays(std::span<const token> code, const std::string& mangled_scope, bool c_linkage) {
    bool is_extern = false, is_shared = false;
    for (std::size_t index = 1; index + 1 < code.size(); ++index) {
      const token& before = code[index - 1];
      if (is_any(before, {";", "{", "}"})) is_extern = is_shared = false;
      is_extern |= before == "extern";
      is_shared |= before == "__shared__";
      if (!is_extern || !is_shared || code[index] != "[" || code[index + 1] != "]") continue;
      // Compilers disagree on whether such an array takes the linkage of the function around it.
      if (mangled_scope.empty() || c_linkage) found_.shared_symbols.emplace(before.text);
      if (!mangled_scope.empty())
        found_.shared_symbols.insert(concat("_ZN", mangled_scope, before.text.size(), before.text, 'E'));
    }
  }

  std::vector<token> tokens_;
  std::size_t at_ = 0;
  std::vector<scope> scopes_;
  /// Of the declaration being read.
  bool is_static_ = false;
  symbol_index found_;
};

}  // namespace

std::vector<token> tokenize(std::string_view text) { return lexer(text).run(); }

std::vector<token> directive_tokens(const token& directive) {
  return directive.kind == token::directive ? tokenize(directive.text.substr(1)) : std::vector<token>();
}

bool is_any(const token& current, std::initializer_list<std::string_view> spellings) {
  return std::find(spellings.begin(), spellings.end(), current.text) != spellings.end();
}

std::string_view included_name(const std::vector<token>& tokens) {
  if (tokens.size() < 2 || tokens[0] != "include") return {};
  if (tokens[1].text.starts_with('"') && tokens[1].text.size() > 2) return tokens[1].text;
  if (tokens[1] == "<" && tokens.back() == ">") return {tokens[1].text.data(), tokens.back().text.data() + 1};
  return {};
}

std::string file_signature(std::string_view path, std::string_view text) {
  return concat(path.substr(path.rfind('/') + 1), ' ', text.size());
}

symbol_index index_symbols(std::string_view text) { return parser(text).run(); }

}  // namespace cupric::detail::jit
