#pragma once

#include <map>
#include <string>
#include <vector>

#include "jit/user_code/scanner.hpp"

namespace cupric::detail::jit {

/// Every kernel's module has its own copy of a variable. This tells which copies are one variable.
class variable_owners {
 public:
  /// For each source of a program. `renaming` is the suffix that its unit's clashing names were given.
  void add(const symbol_index& names, int unit, const void* binary, const std::string& renaming = "");

  /// A name for a variable that all programs agree on. Empty if it is constant, or not the user's.
  std::string identity(const std::string& symbol, bool is_internal) const;

 private:
  struct owner {
    int unit;
    const void* binary;
  };

  /// By identifier: the source that defines it, or else the first that mentions it.
  std::map<std::string, owner, std::less<>> owners_;
  std::map<std::string, owner, std::less<>> by_renaming_;
  /// The sources whose macros paste tokens.
  std::vector<owner> pasting_;
  /// By qualified name: whether every definition of it is constant.
  std::map<std::string, bool, std::less<>> is_constant_;
  name_set mutable_statics_;
};

}  // namespace cupric::detail::jit
