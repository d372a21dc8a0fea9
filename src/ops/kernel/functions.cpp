#include "cupric/kernel/functions.hpp"

#include "expr/graph/graph.hpp"
#include "jit/user_code/user_functions.hpp"

namespace cupric::detail {

handle call_function(function_description& function, const dtype* types, arguments operands) {
  std::array<handle, max_function_arity> inputs;
  for (std::size_t index = 0; index < operands.size(); ++index)
    inputs[index] = graph::take_as(operands.begin()[index], types[index + 1]);
  return graph::call(jit::number_of(function), types[0], {inputs.data(), operands.size()});
}

}  // namespace cupric::detail
