// Writes down a translation unit's directives so that the host's preprocessor decides which of them count.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "jit/user_code/scanner.hpp"

namespace cupric::detail::embed {

struct directive {
  int line;
  /// Such as `define`, and the token after it.
  std::string keyword, name;
  /// On one line, without comments.
  std::string text;
  /// The identifiers after the keyword.
  jit::name_set identifiers = {};
  /// It has an identifier before parentheses, which an `#if` accepts only of a macro that is defined.
  bool has_call = false;
  /// An `#include`'s `"name"` or `<name>`, and in a `project` the real path that it leads to.
  std::string included = {};
  bool is_behind_cuda_test = false;
};

std::vector<directive> directives_of(std::string_view text);

/// A unit, or a header that one includes.
struct project_file {
  project_file(const std::string& path, const std::string& text, bool is_embedded);

  std::string signature;
  /// Without its include guard.
  std::vector<directive> directives;
  bool is_read_once = false;
  bool has_device_code;
  jit::name_set identifiers;
};

/// By real path.
using project = std::map<std::string, project_file>;

class unit_summaries {
 public:
  unit_summaries(const project& files, jit::name_set embedded_identifiers);

  /// The identifiers that device code may use as macros.
  const jit::name_set& identifiers() const { return identifiers_; }
  /// C++ for the strings of `device_text::includes`, which must come before any header.
  std::string list_for(const std::string& unit) const;

 private:
  struct listing_state;

  std::string list_file(const std::string& path, listing_state& state) const;
  /// From `at` to the end of the branch of an `#if`, or of the file.
  std::string list_branch(const project_file& file, std::size_t& at, bool is_certain,
                          listing_state& state) const;
  std::string list_conditional(const project_file& file, std::size_t& at, bool is_certain,
                               listing_state& state) const;

  const project& files_;
  jit::name_set identifiers_;
  /// The macros that device code or a condition may use.
  jit::name_set needed_;
  /// The macros that may expand to a call.
  jit::name_set calling_;
  /// The files that lead to device code or to a macro that it uses.
  jit::name_set relevant_;
};

}  // namespace cupric::detail::embed
