#include "jit/user_code/user_functions.hpp"

#include <deque>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "jit/user_code/names.hpp"
#include "jit/user_code/tokens.hpp"
#include "jit/user_code/user_program.hpp"

namespace cupric::detail::jit {
namespace {

constexpr std::size_t most_functions = 60000;
constexpr int cost_of_a_call = 25, cost_of_a_loop = 100;

std::deque<user_function>& functions() {
  static auto& all = *new std::deque<user_function>;
  return all;
}

int guess_cost(std::string_view lambda) {
  const std::vector<token> tokens = tokenize(lambda);
  int cost = 1;
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const token& before = tokens[at - 1];
    if (before == "for" || before == "while") {
      cost += cost_of_a_loop;
    } else if (tokens[at] == "(" && before.is == token::word && before != "if" && before != "return") {
      cost += cost_of_a_call;
    } else {
      cost += tokens[at].text.find_first_of("+-*/?") == 0;
    }
  }
  return cost;
}

}  // namespace

int number_of(function_description& description) {
  if (description.number >= 0) return description.number;
  if (functions().size() == most_functions) {
    throw error(concat("a process can use at most ", most_functions,
                       " functions on arrays; keep plugins loaded between uses"));
  }
  const device_text& lambda = description.text;
  functions().push_back({description,
                         lambda.text ? concat("the function at ", lambda.file, ':', lambda.line)
                                     : tagged_name(*description.name.tag),
                         lambda.text ? guess_cost(lambda.text) : cost_of_a_call,
                         unit_needed_by(description)});
  return description.number = static_cast<int>(functions().size() - 1);
}

const user_function& function_numbered(int number) { return functions()[number]; }

}  // namespace cupric::detail::jit
