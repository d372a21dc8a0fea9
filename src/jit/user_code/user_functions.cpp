#include "jit/user_code/user_functions.hpp"

#include <atomic>

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "cupric/error.hpp"
#include "jit/user_code/demangle.hpp"
#include "jit/user_code/function_program.hpp"
#include "jit/user_code/scanner.hpp"

namespace cupric::detail::jit {
namespace {

constexpr std::size_t max_functions = 60000;
constexpr int cost_of_a_call = 25, cost_of_a_loop = 100;

/// Entries never move, so the CPU's threads read them without a lock. The system backs only the pages in use.
constinit std::array<const user_function*, max_functions> numbered_functions{};
constinit std::size_t function_count = 0;

int guess_cost(std::string_view lambda) {
  const std::vector<token> tokens = tokenize(lambda);
  int cost = 1;
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    const token& before = tokens[at - 1];
    if (before == "for" || before == "while") {
      cost += cost_of_a_loop;
    } else if (tokens[at] == "(" && before.kind == token::identifier && before != "if" &&
               before != "return") {
      cost += cost_of_a_call;
    } else {
      cost += tokens[at].text.find_first_of("+-*/?") == 0;
    }
  }
  return cost;
}

}  // namespace

int number_of(function_description& description) {
  const std::atomic_ref number(description.number);
  if (number >= 0) return number;
  const user_code_lock lock;
  if (number >= 0) return number;
  if (function_count == max_functions) {
    throw error(concat("a process can use at most ", max_functions,
                       " functions on arrays; keep plugins loaded between uses"));
  }
  const device_text& lambda = description.text;
  numbered_functions[function_count] =
      new user_function{description,
                        lambda.text ? concat("the function at ", lambda.file, ':', lambda.line)
                                    : tagged_name(*description.name.tag),
                        lambda.text ? guess_cost(lambda.text) : cost_of_a_call, unit_needed_by(description)};
  return number = static_cast<int>(function_count++);
}

const user_function& user_function_at(int number) { return *numbered_functions[number]; }

}  // namespace cupric::detail::jit
