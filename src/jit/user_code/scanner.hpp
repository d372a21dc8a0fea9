// Reads device code without compiling it: a small C++ lexer, and an index of what the code declares.
#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail::jit {

struct token {
  /// A directive is one token, to the end of its last line.
  enum token_kind { identifier, literal, punctuator, directive };
  token_kind kind;
  /// A view into the tokenized text.
  std::string_view text;

  bool operator==(std::string_view spelling) const { return text == spelling; }
};

/// Leaves out comments. Any text is accepted.
std::vector<token> tokenize(std::string_view text);
/// What follows a directive's `#`. Empty for any other token.
std::vector<token> directive_tokens(const token& directive);

bool is_any(const token& piece, std::initializer_list<std::string_view> spellings);
/// The `"name"` or `<name>` of an `#include`, from its tokens. Empty for any other directive.
std::string_view included_name(const std::vector<token>& tokens);

using name_set = std::set<std::string, std::less<>>;

/// At namespace scope.
struct declaration {
  std::string name;
  /// Its named namespaces, as `a::b::`.
  std::string scope;
  bool is_definition = true;
  bool is_kernel = false;
  /// Static, or in an anonymous namespace.
  bool is_internal = false;
  /// A variable that can change.
  bool is_variable = false;
  /// A constant or an alias.
  bool is_constant = false;

  std::string qualified_name() const { return scope + name; }
};

/// Both branches of an #if count. The declarations are a heuristic. They serve to find what other translation
/// units define and which variables are constant, never to remove any of a unit's own code.
struct symbol_index {
  std::vector<declaration> declarations;
  /// How often each identifier occurs.
  std::map<std::string, int, std::less<>> occurrences;
  /// Identifiers that follow a built-in type, and so are declared in this text.
  name_set locals;
  /// The identifiers in `static` declarations that are not plainly constant.
  name_set mutable_statics;
  name_set macros;
  /// One of its macros has `##`, so it may use any identifier.
  bool pastes_tokens = false;
  /// The linker's name for each `extern __shared__` array.
  name_set shared_symbols;
};

symbol_index index_symbols(std::string_view text);

/// A file's name and size, which are the same for its installed copy.
std::string file_signature(std::string_view path, std::string_view text);

}  // namespace cupric::detail::jit
