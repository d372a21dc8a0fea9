// Users' functions, by the numbers that expressions know them by.
#pragma once

#include <string>

#include "cupric/kernel/functions.hpp"

namespace cupric::detail::jit {

struct user_function {
  function_description description;
  /// As device code spells it, or for a lambda its place.
  std::string name;
  /// A guess at its GPU instructions.
  int cost;
  /// The translation unit whose device code it needs, or 0. A kernel holds only one unit's.
  int unit;
};

int number_of(function_description& description);
const user_function& function_numbered(int number);

}  // namespace cupric::detail::jit
