#include "stride_loops.hpp"

#include <optional>

#include "jit/reading/macro_table.hpp"
#include "jit/reading/outline.hpp"

namespace cupric::detail::embed {
namespace {

using namespace jit::reading;
using jit::token;

/// The lexer splits operators, so this looks at the source that starts at a word.
bool starts(word_span code, std::size_t at, std::initializer_list<std::string_view> operators) {
  const std::string text =
      at < code.size() ? spelled(code.subspan(at, std::min<std::size_t>(3, code.size() - at))) : "";
  return std::ranges::any_of(operators, [&](std::string_view each) { return text.starts_with(each); });
}

bool starts_assignment(word_span code, std::size_t at) {
  if (starts(code, at, {"=="}) || (at > 0 && starts(code, at - 1, {"==", "<=", ">=", "!="}))) return false;
  return starts(code, at, {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"});
}

bool ends_operand(const word& last) { return last.kind != token::punctuator || is_any(last, {")", "]"}); }

/// The position of the first such word outside brackets, or else the end.
std::size_t find_outer(word_span code, std::string_view wanted, std::size_t at = 0) {
  while (at < code.size() && code[at] != wanted)
    at = is_any(code[at], {"(", "[", "{"}) ? past_group(code, at) : at + 1;
  return at;
}

bool is_one_statement(word_span code) {
  if (code.empty()) return false;
  if (code[0] == "{") return past_group(code, 0) == code.size();
  if (code.size() > 1 && is_any(code[0], {"if", "for"}) && code[1] == "(")
    return is_one_statement(code.subspan(past_group(code, 1)));
  // A macro may stand for a statement and hide its semicolon, which then does not compile as a step.
  return find_outer(code, ";") + 1 == code.size() && find_outer(code, "{") == code.size();
}

/// Whether it has a `break` or `continue` that is not within the braces of an inner loop.
bool has_outer(word_span code, std::string_view jump) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == jump) return true;
    const bool has_head = (is_any(code[at], {"for", "while"}) || (code[at] == "switch" && jump == "break")) &&
                          starts(code, at + 1, {"("});
    const std::size_t body = has_head ? past_group(code, at + 1) : at + 1;
    if ((has_head || code[at] == "do") && starts(code, body, {"{"})) at = past_group(code, body) - 1;
  }
  return false;
}

class kernel_reader {
 public:
  kernel_reader(word_span parameters, const unit_names& unit) : unit_(unit) {
    for (word_span each : split_at_commas(parameters)) {
      each = each.first(find_outer(each, "="));
      if (!each.empty()) declare(each);
    }
  }

  std::optional<stride_loop> read(word_span code) {
    while (!code.empty()) {
      if (is_pragma(code[0])) {
        code = code.subspan(1);
        continue;
      }
      if (std::optional<stride_loop> loop = read_loop(code)) return loop;
      const std::size_t end = find_outer(code, ";");
      if (end == code.size() || !read_repeatable(code.first(end))) break;
      code = code.subspan(end + 1);
    }
    return std::nullopt;
  }

 private:
  static bool is_pragma(const word& each) {
    const words directive = directive_words(each);
    return !directive.empty() && directive[0] == "pragma";
  }

  /// The code, and the definition of every macro that it may use.
  std::vector<word_span> with_macros(word_span code) const {
    std::vector<word_span> all{code};
    names seen;
    for (std::size_t next = 0; next < all.size(); ++next) {
      for (const word& each : word_span(all[next])) {
        if (!seen.insert(each.text).second) continue;
        for (auto [found, end] = unit_.macros.equal_range(each.text); found != end; ++found)
          all.push_back(word_span(found->second).subspan(1));
      }
    }
    return all;
  }

  /// From a type and a name.
  void declare(word_span declarator) {
    locals_.insert(declarator.back().text);
    if (has_any(declarator, {"*"})) pointers_.insert(declarator.back().text);
  }

  bool is_pure_function(const word& name) const {
    return unit_.macros.contains(name.text) ||
           is_any(name, {"sizeof", "min",       "max",         "sqrtf",       "rsqrtf", "powf",     "size",
                         "extent", "this_grid", "thread_rank", "num_threads", "int",    "unsigned", "long",
                         "size_t", "int64_t",   "uint32_t",    "uint64_t",    "float",  "double"});
  }

  bool dereferences(word_span code, std::size_t star) const {
    const std::size_t operand = star + 1 + starts(code, star + 1, {"("});
    return star == 0 || !ends_operand(code[star - 1]) ||
           (operand < code.size() && pointers_.contains(code[operand].text));
  }

  /// It changes nothing, and reads no memory.
  bool is_pure(word_span expression) const {
    return std::ranges::all_of(with_macros(expression), [&](word_span code) {
      for (std::size_t at = 0; at < code.size(); ++at) {
        const word& each = code[at];
        if (is_any(each, {"static_cast", "reinterpret_cast"}) && starts(code, at + 1, {"<"})) {
          at = past_group(code, at + 1) - 1;
        } else if (each.kind == token::directive || is_any(each, {"[", "{", ";", "->", "##"}) ||
                   starts_assignment(code, at) || (each == "*" && dereferences(code, at)) ||
                   (unit_.variables.contains(each.text) && !locals_.contains(each.text) &&
                    (at == 0 || code[at - 1] != ".")) ||
                   ((each.is_identifier() || each == ">") && starts(code, at + 1, {"("}) &&
                    !is_pure_function(each))) {
          return false;
        }
      }
      return true;
    });
  }

  /// A step could then change that variable through the pointer, unseen by the compiler.
  bool may_point_into_local(word_span declarator, word_span value) const {
    return std::ranges::any_of(with_macros(value), [&](word_span code) {
      for (std::size_t at = 0; at < code.size(); ++at) {
        if (code[at] == "&" && (at == 0 || code[at - 1].kind == token::punctuator)) return true;
      }
      // The member may be an array.
      return has_any(declarator, {"*", "auto"}) && std::ranges::any_of(code, [&](const word& each) {
               return locals_.contains(each.text) && starts(code, &each - code.data() + 1, {"."});
             });
    });
  }

  bool is_grid_wide(word_span expression) const {
    return std::ranges::any_of(with_macros(expression),
                               [&](word_span code) { return mentions(code, grid_wide_); });
  }

  /// False unless the statement does the same each time that a thread runs it, and only to the thread's own
  /// variables.
  bool read_repeatable(word_span statement) {
    if (statement.empty() || is_any(statement[0], {"using", "typedef", "static_assert"})) return true;
    if (is_any(statement[0], {"if", "assert"}) && starts(statement, 1, {"("})) {
      const std::string rest = spelled(statement.subspan(past_group(statement, 1)));
      return is_pure(inside_group(statement, 1)) && (rest.empty() || rest == "return");
    }
    if (locals_.contains(statement[0].text) && starts(statement, 1, {"+=", "-="}))
      return is_pure(statement.subspan(3));
    bool has_type = false;
    for (const word_span part : split_at_commas(statement)) {
      const std::size_t equals = find_outer(part, "=");
      if (equals == part.size() || equals < (has_type ? 1 : 2) || !(has_type || part[0].is_identifier()))
        return false;
      const word_span declarator = part.first(equals), value = part.subspan(equals + 1);
      const auto is_plain = [&](const word& each) {
        return each.kind == token::punctuator
                   ? is_any(each, {"*", "::", "<", ">"})
                   : each.kind != token::directive && !is_any(each, {"static", "thread_local", "__shared__",
                                                                     "volatile", "else", "do", "return"});
      };
      if (!std::ranges::all_of(declarator, is_plain) || !declarator.back().is_identifier() || !is_pure(value))
        return false;
      if (may_point_into_local(declarator, value)) return false;
      declare(declarator);
      if (is_grid_wide(value)) grid_wide_.insert(declarator.back().text);
      has_type = true;
    }
    return true;
  }

  /// The loop that is all of the code, if it is one that can be taken in steps.
  std::optional<stride_loop> read_loop(word_span code) {
    if (!starts(code, 1, {"("})) return std::nullopt;
    stride_loop loop;
    loop.header = code.first(past_group(code, 1));
    loop.body = code.subspan(loop.header.size());
    const word_span header = expanded(loop.header);
    if (!is_one_statement(loop.body) || !starts(header, 1, {"("}) || past_group(header, 1) != header.size())
      return std::nullopt;
    word_span test = inside_group(header, 1), increment, step = loop.body;
    if (header[0] == "for") {
      const std::size_t first = find_outer(test, ";"), second = find_outer(test, ";", first + 1);
      if (second >= test.size() || !read_repeatable(test.first(first))) return std::nullopt;
      loop.start = spelled(test.first(first));
      increment = test.subspan(second + 1);
      test = test.subspan(first + 1, second - first - 1);
    } else if (header[0] == "while" && step[0] == "{" && step.size() > 3 && step[step.size() - 2] == ";") {
      std::size_t last = step.size() - 2;
      while (!is_any(step[last - 1], {";", "{", "}"})) --last;
      loop.increment = step.subspan(last, step.size() - 1 - last);
      increment = loop.increment.first(loop.increment.size() - 1);
      step = step.first(last);
    } else {
      return std::nullopt;
    }
    if (!read_counting(test, increment, loop) || !can_be_a_step(step, !loop.increment.empty()))
      return std::nullopt;
    return loop;
  }

  /// A macro with one definition, such as Caffe's `CUDA_KERNEL_LOOP`, but not those that it uses.
  word_span expanded(word_span header) {
    if (unit_.macros.count(header[0].text) != 1) return header;
    macro_table only(pasted_);
    only.define(unit_.macros.find(header[0].text)->second);
    only.expand(header, expansions_.emplace_back());
    return expansions_.back();
  }

  bool read_counting(word_span test, word_span increment, stride_loop& loop) const {
    if (test.size() < 3 || increment.size() < 4 || !locals_.contains(test[0].text) || test[1] != "<" ||
        is_any(test[2], {"=", "<"}) || increment[0].text != test[0].text || !starts(increment, 1, {"+="}))
      return false;
    const word_span bound = test.subspan(2), stride = increment.subspan(3);
    // These would bind less tightly than the loop's own operator.
    const auto is_operand = [&](word_span operand, std::initializer_list<std::string_view> weaker) {
      return is_pure(operand) && std::ranges::all_of(with_macros(operand), [&](word_span code) {
               return !mentions(code, {test[0].text}) &&
                      std::ranges::all_of(weaker, [&](std::string_view each) {
                        return find_outer(code, each) == code.size();
                      });
             });
    };
    loop.counter = test[0].text;
    loop.bound = spelled(bound);
    loop.stride = spelled(stride);
    return is_operand(bound, {",", "?", "|", "&", "^", "=", "<", ">"}) && is_operand(stride, {","}) &&
           is_grid_wide(stride);
  }

  /// The compiler finds other ways to change a variable, but a cast could hide one from it.
  bool may_change_local(word_span code, std::size_t at) const {
    if (starts(code, at, {"&)", "& )"}) || code[at] == "const_cast") return true;
    if (at == 0 || !locals_.contains(code[at].text) || is_any(code[at - 1], {".", "->"}) ||
        starts(code, at + 1, {"[", "(", "->"}))
      return false;
    if (starts_assignment(code, at + 1)) return code[at - 1] != "*" || starts(code, at + 1, {"++", "--"});
    if (at < 2) return false;
    const bool follows_cast = at > 2 && code[at - 2] == ")" && code[at - 3] == "*";
    return starts(code, at - 2, {"++", "--"}) ||
           (code[at - 1] == "&" && code[at - 2] != "&" && (follows_cast || !ends_operand(code[at - 2])));
  }

  /// A step that waits would gain nothing, and `__activemask` goes by the name of the function around it.
  bool can_be_a_step(word_span body, bool has_increment) const {
    return std::ranges::all_of(with_macros(body), [&](word_span code) {
      for (std::size_t at = 0; at < code.size(); ++at) {
        if (may_change_local(code, at) || (code[at].kind == token::directive && !is_pragma(code[at])))
          return false;
      }
      return !has_any(code,
                      {"return", "goto", "__func__", "__syncthreads", "__activemask", "coalesced_threads"}) &&
             !has_outer(code, "break") && !(has_increment && has_outer(code, "continue"));
    });
  }

  const unit_names& unit_;
  /// With the parameters.
  names locals_, pointers_;
  names grid_wide_{"gridDim", "this_grid"};
  std::deque<words> expansions_;
  std::deque<std::string> pasted_;
};

}  // namespace

void unit_names::add(std::string_view text) {
  // Quicker than reading all the tokens of every header.
  for (std::size_t at = text.find("define"); at != std::string_view::npos; at = text.find("define", at + 1)) {
    const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
    if (before == std::string_view::npos || text[before] != '#') continue;
    std::size_t end = text.find('\n', at);
    const auto is_open = [](std::string_view line) {
      const std::size_t comment = line.rfind("/*");
      return line.ends_with('\\') || line.ends_with("\\\r") ||
             (comment != std::string_view::npos && line.find("*/", comment) == std::string_view::npos);
    };
    while (end != std::string_view::npos && is_open(text.substr(at, end - at)))
      end = text.find('\n', end + 1);
    const words directive = directive_words(words_of(text.substr(before, end - before)).front());
    if (directive.size() > 1)
      macros.emplace(directive[1].text, words(directive.begin() + 1, directive.end()));
  }
  if (text.find("__device__") == std::string_view::npos && text.find("__managed__") == std::string_view::npos)
    return;
  const auto add_variables = [&](std::string_view code) {
    for (const jit::declaration& each : jit::index_symbols(code).declarations) {
      if (each.is_variable) variables.insert(each.name);
    }
  };
  add_variables(text);
  const words code = words_of(text);
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == "CUPRIC_DEVICE_CODE" && starts(code, at + 1, {"("}))
      add_variables(spelled(inside_group(code, at + 1)));
  }
}

std::vector<stride_loop> find_stride_loops(word_span code, const unit_names& unit) {
  std::vector<stride_loop> loops;
  for (std::size_t at = 0; at < code.size(); at = code[at] == "(" ? past_group(code, at) : at + 1) {
    if (code[at] != "__global__") continue;
    std::size_t open = find_outer(code, "(", at);
    while (open < code.size() && takes_parentheses(code[open - 1]))
      open = find_outer(code, "(", past_group(code, open));
    if (open == code.size() || !starts(code, past_group(code, open), {"{"})) continue;
    kernel_reader reader(inside_group(code, open), unit);
    if (auto loop = reader.read(inside_group(code, past_group(code, open))))
      loops.push_back(std::move(*loop));
  }
  return loops;
}

}  // namespace cupric::detail::embed
