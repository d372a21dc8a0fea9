#include "jit/user_code/symbol_index.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "jit/user_code/tokens.hpp"

namespace cupric::detail::jit {
namespace {

/// Words before parentheses that are not the name being declared.
bool is_attribute(const token& piece) {
  return is_any(piece, {"__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__align__", "__attribute__",
                        "alignas", "decltype", "requires", "static_assert", "noexcept"});
}

class parser {
 public:
  explicit parser(std::string_view text) : tokens_(tokenize(text)) {}

  outline run() {
    for (std::size_t index = 0; index < tokens_.size(); ++index) {
      if (tokens_[index].kind == token::directive) read_directive(words_of(tokens_[index]));
      if (tokens_[index].kind == token::word) ++found_.mentions[std::string(tokens_[index].text)];
      if (tokens_[index] == "static") note_static_variables(index);
      if (index > 0 && is_any(tokens_[index - 1],
                              {"auto", "bool", "int", "long", "unsigned", "size_t", "float", "double"})) {
        found_.locals.emplace(tokens_[index].text);
      }
    }
    while (at_ < tokens_.size()) {
      const std::size_t start = at_;
      if (read_scope_change()) continue;
      c_linkage_ = peek() == "extern" && peek(1).kind == token::literal;
      is_static_ = false;
      read_declaration();
      find_shared_arrays(start);
    }
    return std::move(found_);
  }

 private:
  /// What one brace opened: some namespaces (an anonymous one has no name), or else `extern "C"`.
  using scope = std::vector<std::string_view>;

  const token& peek(std::size_t ahead = 0) const {
    static constexpr token end{token::symbol, ";"};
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

  void read_directive(const std::vector<token>& words) {
    if (words.size() < 2) return;
    if (words[0] == "define") found_.macros.emplace(words[1].text);
    if (words[0] == "define" && std::count(words.begin(), words.end(), "__shared__") > 0)
      note_shared_arrays(words, "", true);
    if (const std::string_view name = included_name(words); !name.empty()) found_.includes.push_back(name);
    for (const token& piece : words) {
      found_.pastes |= piece == "##";
      if (piece.kind == token::word) ++found_.mentions[std::string(piece.text)];
    }
  }

  void note_static_variables(std::size_t index) {
    bool is_fixed = index > 0 && is_any(tokens_[index - 1], {"const", "constexpr"});
    for (int depth = 0; index + 1 < tokens_.size() && tokens_[index] != ";"; ++index) {
      const token& piece = tokens_[index];
      depth += (piece == "<") - (piece == ">");
      if (depth == 0) is_fixed = is_any(piece, {"const", "constexpr"}) || (is_fixed && piece != "*");
      if (is_fixed && is_any(piece, {"=", "[", "{"})) return;
      if (!is_fixed && piece.kind == token::word) found_.mutable_statics.emplace(piece.text);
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
    for (++ahead; peek(ahead).kind == token::word || peek(ahead) == "::"; ++ahead) {
      if (peek(ahead).kind == token::word) names.push_back(peek(ahead).text);
    }
    if (peek(ahead) != "{") return false;
    scopes_.push_back(names.empty() ? scope{""} : names);
    at_ += ahead + 1;
    return true;
  }

  /// From an opening bracket to just past its partner.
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
    bool is_kernel = false, is_fixed = false, is_extern = false;
    for (;;) {
      const token& piece = peek();
      if (is_attribute(piece) || (piece == "[" && peek(1) == "[")) {
        at_ += piece.kind == token::word;
        if (is_any(peek(), {"(", "["})) skip_group();
      } else if (piece == "<") {
        skip_group();
      } else if (is_any(piece, {"struct", "class", "union", "enum"})) {
        read_type();
      } else if (piece == "operator" || piece == "(") {
        return read_function(name, is_kernel);
      } else if (is_any(piece, {"=", "[", "{", ",", ";"})) {
        if (!name.empty()) {
          declaration& variable = declare(std::exchange(name, {}));
          variable.is_variable = !is_fixed;
          variable.is_fixed = is_fixed;
          variable.is_definition = !is_extern;
        }
        skip_until({","});
        if (at_++ >= tokens_.size() || tokens_[at_ - 1] == ";") return;
      } else {
        is_static_ |= piece == "static";
        is_kernel |= piece == "__global__";
        is_extern |= piece == "extern" && peek(1).kind != token::literal;
        is_fixed = is_any(piece, {"const", "constexpr", "using", "typedef", "concept"}) ||
                   (is_fixed && piece != "*");
        if (piece.kind == token::word) name = piece.text;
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
    const bool is_named = peek().kind == token::word;
    if (is_named && !is_any(peek(1), {"{", ":", "<", ";", "final"})) return;
    if (is_named) declare(peek().text).is_definition = peek(1) != ";";
    skip_until({"{"});
    if (peek() != "{") return;
    const std::size_t start = at_;
    skip_group();
    for (std::size_t index = start + 1; has_bare_values && index < at_; ++index) {
      if (tokens_[index].kind == token::word && is_any(tokens_[index - 1], {"{", ","}))
        declare(tokens_[index].text);
    }
  }

  void read_function(std::string_view name, bool is_kernel) {
    // An out-of-line definition belongs to the class or namespace that it names.
    std::string qualifier;
    for (std::size_t at = at_; at >= 3 && tokens_[at - 2] == "::" && tokens_[at - 3].kind == token::word;
         at -= 2) {
      qualifier.insert(0, concat(tokens_[at - 3].text, "::"));
    }
    const bool is_operator = peek() == "operator";
    skip_until({"{"});
    declaration& function = declare(is_operator ? "operator" : name);
    function.scope += qualifier;
    function.is_kernel = is_kernel;
    function.is_definition = peek() == "{";
    const std::size_t start = at_;
    skip_group();
    function.is_gpu_only = function.is_definition && is_all_behind_cuda_guard(start + 1, at_ - 1);
  }

  bool is_all_behind_cuda_guard(std::size_t first, std::size_t end) const {
    int depth = 0;
    for (std::size_t index = first; index < end; ++index) {
      const std::vector<token> words =
          tokens_[index].kind == token::directive ? words_of(tokens_[index]) : std::vector<token>();
      const auto has = [&](std::initializer_list<std::string_view> spellings) {
        return std::any_of(words.begin(), words.end(),
                           [&](const token& piece) { return is_any(piece, spellings); });
      };
      if (depth == 0 &&
          (!has({"__CUDA_ARCH__", "__CUDACC__", "__CUDACC_RTC__"}) || has({"ifndef", "!", "<", "|"})))
        return false;
      if (depth == 1 && has({"else", "elif"})) return false;
      depth += has({"if", "ifdef", "ifndef"}) - has({"endif"});
    }
    return first < end;
  }

  void find_shared_arrays(std::size_t start) {
    std::string mangled_scope;
    for (const scope& opened : scopes_) {
      c_linkage_ |= opened.empty();
      for (const std::string_view part : opened)
        mangled_scope += part.empty() ? "12_GLOBAL__N_1" : concat(part.size(), part);
    }
    note_shared_arrays(std::span(tokens_).subspan(start, std::min(at_, tokens_.size()) - start),
                       mangled_scope, c_linkage_);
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
  bool c_linkage_ = false, is_static_ = false;
  outline found_;
};

}  // namespace

std::string file_signature(std::string_view path, std::string_view text) {
  return concat(path.substr(path.rfind('/') + 1), ' ', text.size());
}

outline outline_of(std::string_view text) { return parser(text).run(); }

}  // namespace cupric::detail::jit
