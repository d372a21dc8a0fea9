#include "jit/reading/outline.hpp"

#include <utility>

#include "base/text.hpp"

namespace cupric::detail::jit::reading {
namespace {

bool is_followed_by(word_span code, std::size_t at, std::initializer_list<std::string_view> spellings) {
  return at + 1 < code.size() && is_any(code[at + 1], spellings);
}

bool is_built_in_type(const word& name) {
  return is_any(name, {"auto", "void", "bool", "char", "short", "int", "long", "unsigned", "size_t", "float",
                       "double"});
}

/// The position after the next word, with any attribute's arguments or brackets that it starts.
std::size_t past_unit(word_span code, std::size_t at) {
  if (takes_parentheses(code[at]) && is_followed_by(code, at, {"("})) return past_group(code, at + 1);
  return is_any(code[at], {"(", "[", "{", "<"}) ? past_group(code, at) : at + 1;
}

/// The position of the body's brace or of the semicolon, from that of the parameters.
std::size_t end_of_function_head(word_span code, std::size_t at) {
  for (bool has_initialisers = false; at < code.size() && code[at] != ";"; at = past_unit(code, at)) {
    has_initialisers |= code[at] == ":";
    const bool is_initialiser = has_initialisers && (code[at - 1].is_identifier() || code[at - 1] == ">");
    if (code[at] == "{" && !is_initialiser) break;
  }
  return at;
}

/// The types that an operator's parameters name.
names operand_types(word_span parameters) {
  names types;
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    const word& each = parameters[at];
    const bool is_last = at + 1 == parameters.size() || parameters[at + 1] == ",";
    const bool follows_type = at > 0 && !is_any(parameters[at - 1], {",", "::", "const"});
    if (each.is_identifier() && !(is_last && follows_type) && !is_built_in_type(each) && each != "const")
      types.insert(each.text);
  }
  return types;
}

/// Of variables, aliases or an enum.
names declared_names(word_span code) {
  names found;
  const bool is_enum = has_any(code, {"enum"});
  bool is_value = false;
  for (std::size_t at = 0; at < code.size(); at = is_enum ? at + 1 : past_unit(code, at)) {
    is_value = code[at] == "=" || (is_value && !is_any(code[at], {",", "}"}));
    if (!is_value && code[at].is_identifier() &&
        is_followed_by(code, at, {"=", "[", ",", ";", "{", "}", ":"}))
      found.insert(code[at].text);
  }
  return found;
}

/// Leaves out what is plainly a local variable, which may share its name with a function.
void add_identifiers(word_span code, names& identifiers) {
  names locals, called;
  for (std::size_t at = 1; at < code.size(); ++at) {
    const bool is_pointer = at > 1 && is_any(code[at - 1], {"*", "&"});
    if (is_followed_by(code, at, {"(", "<", "::"}) || code[at - 1] == "::") {
      called.insert(code[at].text);
    } else if (is_built_in_type(code[at - 1 - is_pointer])) {
      locals.insert(code[at].text);
    }
  }
  for (const word& each : code) {
    if (each.is_identifier() && (!locals.contains(each.text) || called.contains(each.text)))
      identifiers.insert(each.text);
  }
}

bool holds(word_span range, const word* wanted) {
  return !range.empty() && wanted >= range.data() && wanted < range.data() + range.size();
}

}  // namespace

bool takes_parentheses(const word& keyword) {
  return is_any(keyword, {"__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__align__",
                          "__builtin_align__", "__attribute__", "__declspec", "_Pragma", "alignas",
                          "decltype", "requires", "noexcept", "explicit", "static_assert"});
}

outline::outline(word_span code, const names& owner) : code_(code) { read_scope(code, "", owner); }

void outline::read_scope(word_span code, const std::string& scope, const names& owner) {
  while (!code.empty()) {
    const std::size_t keyword = code[0] == "inline" && code.size() > 1;
    const bool is_linkage = code[0] == "extern" && code.size() > 2 && code[1].kind == token::literal;
    std::size_t brace = is_linkage ? 2 : keyword + 1;
    std::string inner = scope;
    for (; code[keyword] == "namespace" && brace < code.size() && !is_any(code[brace], {"{", "=", ";"});
         ++brace) {
      if (code[brace].is_identifier()) inner += concat(code[brace].text, "::");
    }
    if ((is_linkage || code[keyword] == "namespace") && brace < code.size() && code[brace] == "{") {
      read_scope(inside_group(code, brace), inner, owner);
      code = code.subspan(past_group(code, brace));
    } else if (is_any(code[0], {";", "}", ":", "public", "protected", "private"})) {
      code = code.subspan(1);
    } else {
      code = code.subspan(read_declaration(code, scope, owner));
    }
  }
}

/// Gives its length, which is at least 1.
std::size_t outline::read_declaration(word_span code, const std::string& scope, const names& owner) {
  definition found{.known_as = {}, .owner = owner, .scope = scope, .code = {}, .body = {}};
  std::size_t at = 0, class_keyword = SIZE_MAX;
  std::string_view name;
  for (; at < code.size() && !is_any(code[at], {";", "=", "(", "{", "operator"}); at = past_unit(code, at)) {
    if (is_any(code[at], {"struct", "class", "union"}) && (at == 0 || code[at - 1] != "enum"))
      class_keyword = at;
    if (code[at].is_identifier() && !takes_parentheses(code[at])) name = code[at].text;
  }
  if (at < code.size() && code[at] == "{" && class_keyword != SIZE_MAX)
    return read_class(code, class_keyword, at, scope);
  const bool is_operator = at < code.size() && code[at] == "operator";
  while (is_operator && at < code.size() && code[at] != "(") ++at;
  // `(*name)` declares a pointer.
  found.is_function = at < code.size() && code[at] == "(" && !is_followed_by(code, at, {"*"});
  if (found.is_function) {
    const std::size_t body = end_of_function_head(code, at), parameters = at;
    at = body < code.size() ? past_unit(code, body) : body;
    if (body < code.size() && code[body] == "{") found.body = code.subspan(body, at - body);
    const bool is_unnamed = is_operator || name == "begin" || name == "end";
    if (is_unnamed) found.known_as = owner.empty() ? operand_types(inside_group(code, parameters)) : owner;
    // A template's parameter stands for any type.
    if (is_operator && owner.empty() && has_any(code.first(parameters), {"template"}))
      found.known_as.insert("");
    if (!is_operator) found.known_as.insert(name);
  } else {
    const bool is_pointer = at + 2 < code.size() && code[at] == "(";
    if (is_pointer) found.known_as.insert(code[at + 2].text);
    while (at < code.size() && code[at] != ";") at = code[at] == "<" ? at + 1 : past_unit(code, at);
    at = std::min(at + 1, code.size());
    found.known_as.merge(declared_names(code.first(at)));
    found.known_as.insert(owner.begin(), owner.end());
  }
  found.code = code.first(at);
  definitions_.push_back(std::move(found));
  return at;
}

std::size_t outline::read_class(word_span code, std::size_t keyword, std::size_t brace,
                                const std::string& scope) {
  names own;
  for (std::size_t at = keyword + 1; at < brace && code[at] != ":"; at = past_unit(code, at)) {
    if (code[at].is_identifier() && !takes_parentheses(code[at]) && code[at] != "final")
      own.insert(code[at].text);
  }
  // A typedef or a variable may follow.
  std::size_t end = past_group(code, brace);
  for (; end < code.size() && code[end] != ";"; end = past_unit(code, end)) {
    if (code[end].is_identifier() && !takes_parentheses(code[end])) own.insert(code[end].text);
  }
  if (own.empty()) own = class_at(code.data() - code_.data());
  definitions_.push_back(
      {.known_as = own, .owner = {}, .scope = scope, .code = code.first(brace + 1), .body = {}});
  classes_.emplace_back(code.subspan(brace + 1, past_group(code, brace) - brace - 1), own);
  read_scope(inside_group(code, brace), scope, own);
  return end;
}

const definition* outline::definition_at(std::size_t position) const {
  const auto found = std::ranges::find_if(
      definitions_, [&](const definition& each) { return holds(each.code, code_.data() + position); });
  return found == definitions_.end() ? nullptr : &*found;
}

names outline::class_at(std::size_t position) const {
  const auto found = std::find_if(classes_.rbegin(), classes_.rend(), [&](const auto& each) {
    return holds(each.first, code_.data() + position);
  });
  return found == classes_.rend() ? names() : found->second;
}

bool outline::usage::reaches(const definition& other) const {
  const auto is_used = [&](std::string_view name) { return name.empty() || identifiers.contains(name); };
  return std::ranges::any_of(other.known_as, is_used) &&
         (other.owner.empty() || std::ranges::any_of(other.owner, is_used)) && !other.is_kernel();
}

outline::usage outline::used_by(const std::vector<word_span>& roots) const {
  usage used;
  for (const word_span root : roots) add_identifiers(root, used.identifiers);
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const definition& each : definitions_) {
      if (used.definitions.contains(&each) || !used.reaches(each)) continue;
      used.definitions.insert(&each);
      add_identifiers(each.code, used.identifiers);
      has_grown = true;
    }
  }
  return used;
}

}  // namespace cupric::detail::jit::reading
