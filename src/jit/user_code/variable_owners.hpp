#pragma once

#include <map>
#include <string>
#include <vector>

#include "jit/user_code/symbol_index.hpp"

namespace cupric::detail::jit {

/// Every kernel's module has its own copy of a variable. This tells which copies are one variable.
class variable_owners {
 public:
  /// For each source of a program. `renaming` is the suffix that its unit's clashing names were given.
  void add(const outline& names, int unit, const void* binary, const std::string& renaming = "");

  /// A name for it that all programs agree on. Empty if it is constant, or not the user's.
  std::string identity(const std::string& symbol, bool is_internal) const;

 private:
  struct owner {
    int unit;
    const void* binary;
  };

  /// That of the source which defines each word, or else of the first that has it.
  std::map<std::string, owner, std::less<>> owners_;
  std::map<std::string, owner, std::less<>> by_renaming_;
  /// Those of sources whose macros make words.
  std::vector<owner> pasting_;
  /// By qualified name: whether every definition of it is constant.
  std::map<std::string, bool, std::less<>> is_constant_;
  name_set mutable_statics_;
};

}  // namespace cupric::detail::jit
