// Users' element-wise functions. Expressions refer to them by number.
#pragma once

#include <string>

#include "cupric/kernel/functions.hpp"

namespace cupric::detail::jit {

struct user_function {
  function_description description;
  /// As device code spells it, or for a lambda its file and line.
  std::string name;
  /// An estimate of its GPU instruction count.
  int cost;
  /// The translation unit whose device code it needs, or 0. A kernel holds only one unit's.
  int unit;
};

int number_of(function_description& description);
const user_function& user_function_at(int number);

}  // namespace cupric::detail::jit
