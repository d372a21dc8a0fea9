// What a piece of device code declares and mentions, found without compiling it. Both arms of an #if count.
// Its declarations are a guess, which finds what other units define and never thins out a unit's own code.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail::jit {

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
  bool is_fixed = false;
  /// A function whose whole body is behind a guard that only a CUDA compiler passes.
  bool is_gpu_only = false;
};

struct outline {
  std::vector<declaration> declarations;
  /// How often it has each word.
  std::map<std::string, int, std::less<>> mentions;
  /// Those that follow a built-in type, and so are declared right there.
  name_set locals;
  /// The words of `static` declarations that are not plainly constant.
  name_set mutable_statics;
  name_set macros;
  /// A macro of its pastes tokens, so it may use any word.
  bool pastes = false;
  /// The `"name"` or `<name>` in each `#include`, as a part of the text.
  std::vector<std::string_view> includes;
  /// The linker's name for each `extern __shared__` array.
  name_set shared_symbols;
};

outline outline_of(std::string_view text);

/// The same for a file and for its installed copy.
std::string file_signature(std::string_view path, std::string_view text);

}  // namespace cupric::detail::jit
