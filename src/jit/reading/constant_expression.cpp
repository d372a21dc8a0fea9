#include "jit/reading/constant_expression.hpp"

#include <array>
#include <cstdlib>

namespace cupric::detail::jit::reading {
namespace {

using number = std::int64_t;
using bits = std::uint64_t;

struct binary_operator {
  std::string_view spelling;
  int precedence;
  number (*apply)(number, number);
};

// Longer spellings come first. Nothing overflows or traps, since an operand may be one that `&&` skips.
constexpr std::array<binary_operator, 20> binary_operators{{
    {"||", 1, [](number a, number b) -> number { return a || b; }},
    {"or", 1, [](number a, number b) -> number { return a || b; }},
    {"&&", 2, [](number a, number b) -> number { return a && b; }},
    {"and", 2, [](number a, number b) -> number { return a && b; }},
    {"==", 6, [](number a, number b) -> number { return a == b; }},
    {"!=", 6, [](number a, number b) -> number { return a != b; }},
    {"<=", 7, [](number a, number b) -> number { return a <= b; }},
    {">=", 7, [](number a, number b) -> number { return a >= b; }},
    {"<<", 8, [](number a, number b) -> number { return bits(a) << (b & 63); }},
    {">>", 8, [](number a, number b) -> number { return a >> (b & 63); }},
    {"|", 3, [](number a, number b) -> number { return a | b; }},
    {"^", 4, [](number a, number b) -> number { return a ^ b; }},
    {"&", 5, [](number a, number b) -> number { return a & b; }},
    {"<", 7, [](number a, number b) -> number { return a < b; }},
    {">", 7, [](number a, number b) -> number { return a > b; }},
    {"+", 9, [](number a, number b) -> number { return bits(a) + bits(b); }},
    {"-", 9, [](number a, number b) -> number { return bits(a) - bits(b); }},
    {"*", 10, [](number a, number b) -> number { return bits(a) * bits(b); }},
    {"/", 10, [](number a, number b) -> number { return b > 0 || b < -1 ? a / b : bits(a) * bits(b); }},
    {"%", 10, [](number a, number b) -> number { return b > 0 || b < -1 ? a % b : 0; }},
}};

class evaluator {
 public:
  evaluator(word_span code, const name_values& value_of) : code_(code), value_of_(value_of) {}

  std::optional<number> run() {
    const number value = conditional();
    return is_valid_ && at_ == code_.size() ? std::optional(value) : std::nullopt;
  }

 private:
  /// How many words spell it. The lexer splits most operators into characters.
  std::size_t length_of(std::string_view spelling) const {
    std::size_t end = at_;
    for (; end < code_.size() && spelling.starts_with(code_[end].text); ++end)
      spelling.remove_prefix(code_[end].text.size());
    return spelling.empty() ? end - at_ : 0;
  }

  bool take(std::string_view spelling) {
    const std::size_t length = length_of(spelling);
    at_ += length;
    return length > 0;
  }

  number conditional() {
    const number condition = binary(1);
    if (!take("?")) return condition;
    const number if_true = conditional();
    is_valid_ &= take(":");
    const number if_false = conditional();
    return condition ? if_true : if_false;
  }

  number binary(int least_precedence) {
    for (number left = unary();;) {
      const auto found = std::ranges::find_if(
          binary_operators, [&](const binary_operator& each) { return length_of(each.spelling) > 0; });
      if (found == binary_operators.end() || found->precedence < least_precedence) return left;
      take(found->spelling);
      left = found->apply(left, binary(found->precedence + 1));
    }
  }

  number unary() {
    if (take("!") || take("not")) return !unary();
    if (take("-")) return static_cast<number>(0 - bits(unary()));
    if (take("~")) return ~unary();
    if (take("+")) return unary();
    if (take("(")) {
      const number value = conditional();
      is_valid_ &= take(")");
      return value;
    }
    const std::optional<number> value = at_ < code_.size() ? operand(code_[at_++]) : std::nullopt;
    is_valid_ &= value.has_value();
    return value.value_or(0);
  }

  std::optional<number> operand(const word& given) const {
    if (is_any(given, {"true", "false"})) return given == "true";
    if (given.is_identifier()) return value_of_(given.text);
    std::string digits(given.text);
    std::erase(digits, '\'');
    const bool is_binary = digits.starts_with("0b");
    char* end = nullptr;
    const bits value = std::strtoull(digits.c_str() + (is_binary ? 2 : 0), &end, is_binary ? 2 : 0);
    if (std::string_view(end).find_first_not_of("uUlL") != std::string_view::npos) return std::nullopt;
    return static_cast<number>(value);
  }

  word_span code_;
  const name_values& value_of_;
  std::size_t at_ = 0;
  bool is_valid_ = true;
};

}  // namespace

std::optional<std::int64_t> evaluate(word_span expression, const name_values& value_of) {
  return evaluator(expression, value_of).run();
}

}  // namespace cupric::detail::jit::reading
