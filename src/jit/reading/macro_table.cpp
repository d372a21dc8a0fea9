#include "jit/reading/macro_table.hpp"

#include "base/text.hpp"
#include "jit/reading/constant_expression.hpp"

namespace cupric::detail::jit::reading {

bool are_same(const macro* a, const macro* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return a->takes_arguments == b->takes_arguments && a->parameters == b->parameters &&
         have_same_text(a->body, b->body);
}

void macro_table::define(word_span definition) {
  if (definition.empty()) return;
  macro added;
  added.where = definition[0].where;
  added.takes_arguments =
      definition.size() > 1 && definition[1] == "(" && definition[0].text.end() == definition[1].text.begin();
  if (added.takes_arguments) {
    for (const word_span parameter : split_at_commas(inside_group(definition, 1))) {
      if (parameter.empty()) continue;
      added.is_variadic = parameter.back() == ".";
      added.parameters.push_back(parameter[0] == "." ? "__VA_ARGS__" : parameter[0].text);
    }
  }
  added.body.assign(definition.begin() + (added.takes_arguments ? past_group(definition, 1) : 1),
                    definition.end());
  macros_.insert_or_assign(definition[0].text, std::move(added));
}

const macro* macro_table::find(std::string_view name) const {
  const auto found = macros_.find(name);
  return found == macros_.end() ? nullptr : &found->second;
}

void macro_table::expand(word_span code, words& out, const observer& observe) {
  const auto usable = [&](const word& name) {
    const macro* found = name.is_identifier() ? find(name.text) : nullptr;
    return std::ranges::count(active_, found) == 0 ? found : nullptr;
  };
  for (std::size_t at = 0; at < code.size();) {
    if (observe && code[at].is_identifier()) observe(code.subspan(at), out);
    const place where = code[at].where;
    out.push_back(code[at++]);
    // An expansion may end with the name of a macro whose arguments follow.
    for (const macro* used = usable(out.back()); used != nullptr;) {
      std::vector<word_span> arguments;
      if (used->takes_arguments) {
        if (at == code.size() || code[at] != "(") break;
        arguments = split_at_commas(inside_group(code, at));
        at = past_group(code, at);
      }
      out.pop_back();
      words replacement = substitute(*used, std::move(arguments), observe);
      for (word& each : replacement) each.where = where;
      const std::size_t start = out.size();
      active_.push_back(used);
      expand(replacement, out, observe);
      used = out.size() > start ? usable(out.back()) : nullptr;
      active_.pop_back();
      if (used && !used->takes_arguments) break;
    }
  }
}

words macro_table::substitute(const macro& used, std::vector<word_span> arguments, const observer& observe) {
  const std::size_t count = used.parameters.size();
  if (used.is_variadic && arguments.size() > count)
    arguments[count - 1] = {arguments[count - 1].data(), arguments.back().data() + arguments.back().size()};
  arguments.resize(count);
  words out;
  bool has_left_operand = false;
  for (std::size_t at = 0; at < used.body.size(); ++at) {
    const word& each = used.body[at];
    const auto is_at = [&](std::size_t index, std::string_view text) {
      return index < used.body.size() && used.body[index] == text;
    };
    if (each == "##") continue;
    if (each == "#" && used.takes_arguments) {
      out.push_back({{token::literal, "\"\""}});
      ++at;
      continue;
    }
    const auto parameter = std::ranges::find(used.parameters, each.text);
    const bool is_parameter = parameter != used.parameters.end(), is_pasted = is_at(at - 1, "##");
    const word_span given =
        is_parameter ? arguments[parameter - used.parameters.begin()] : word_span(&each, 1);
    if (is_pasted && has_left_operand) {
      paste(out, given);
    } else if (is_parameter && !is_pasted && !is_at(at + 1, "##")) {
      expand(given, out, observe);
    } else {
      out.insert(out.end(), given.begin(), given.end());
    }
    has_left_operand = !given.empty() || (is_pasted && has_left_operand);
  }
  return out;
}

void macro_table::paste(words& onto, word_span more) {
  for (; !more.empty() && more[0].difference >= 0; more = more.subspan(1))
    onto.insert(onto.end() - 1, more[0]);
  if (more.empty()) return;
  const bool joins = onto.back().kind != token::punctuator && onto.back().difference < 0;
  if (joins) onto.back().text = storage_->emplace_back(concat(onto.back().text, more[0].text));
  onto.insert(onto.end(), more.begin() + joins, more.end());
}

bool macro_table::is_true(word_span directive) {
  if (directive[0] == "else") return true;
  // Both compilers are taken to have every feature that code can ask about.
  const auto is_feature = [](std::string_view name) {
    return name.starts_with("__has_") || name.starts_with("__cpp_");
  };
  const auto is_defined = [&](const word& name) { return find(name.text) || is_feature(name.text); };
  if (directive[0].text.ends_with("def"))
    return directive.size() > 1 && is_defined(directive[1]) != directive[0].text.ends_with("ndef");
  const auto with_tests_answered = [&](word_span code, bool is_expanded) {
    words out;
    for (std::size_t at = 0; at < code.size(); ++at) {
      const bool is_call = code[at].is_identifier() && at + 1 < code.size() && code[at + 1] == "(" &&
                           !is_any(code[at], {"and", "or", "not"});
      if (code[at] == "defined" && at + 1 + is_call < code.size()) {
        out.push_back({{token::literal, is_defined(code[at + 1 + is_call]) ? "1" : "0"}});
        at += is_call ? 3 : 1;
      } else if (is_expanded && is_call) {
        out.push_back({{token::literal, "1"}});
        at = past_group(code, at + 1) - 1;
      } else {
        out.push_back(code[at]);
      }
    }
    return out;
  };
  words expanded;
  expand(with_tests_answered(directive.subspan(1), false), expanded);
  const auto value_of = [&](std::string_view name) -> std::int64_t { return is_feature(name) ? 999999 : 0; };
  return evaluate(with_tests_answered(expanded, true), value_of).value_or(0) != 0;
}

}  // namespace cupric::detail::jit::reading
