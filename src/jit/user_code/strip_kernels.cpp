#include "jit/user_code/strip_kernels.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "base/text.hpp"
#include "jit/user_code/scanner.hpp"

namespace cupric::detail::jit {
namespace {

using token_span = std::span<const token>;

/// The position after the bracket that closes the one at `start`. It is 0 unless the two pair up whichever
/// branches of an `#if` are taken, and the directives between them affect nothing outside.
std::size_t skip_brackets(token_span code, std::size_t start, std::string_view open, std::string_view close) {
  if (start >= code.size() || code[start] != open) return 0;
  std::vector<int> depths_at_if;
  int depth = 0;
  for (std::size_t at = start; at < code.size(); ++at) {
    if (const std::vector<token> tokens = directive_tokens(code[at]); !tokens.empty()) {
      if (is_any(tokens[0], {"if", "ifdef", "ifndef"})) {
        depths_at_if.push_back(depth);
      } else if (is_any(tokens[0], {"elif", "else", "endif"})) {
        if (depths_at_if.empty() || depths_at_if.back() != depth) return 0;
        if (tokens[0] == "endif") depths_at_if.pop_back();
      } else if (tokens.size() < 2 || tokens[0] != "pragma" || tokens[1] != "unroll") {
        return 0;
      }
    }
    depth += (code[at] == open) - (code[at] == close);
    if (depth == 0) return depths_at_if.empty() ? at + 1 : 0;
  }
  return 0;
}

/// A template costs nothing until it is used, and an explicit instantiation needs its body.
bool may_be_template(token_span code, std::size_t keyword) {
  for (std::size_t at = keyword; at-- > 0 && !is_any(code[at], {";", "{", "}"});) {
    if (is_any(code[at], {"template", ">"})) return true;
  }
  return false;
}

/// The position of the name in `__global__ void name(`, with the usual specifiers between, or 0.
std::size_t name_after(token_span code, std::size_t keyword) {
  std::size_t at = keyword + 1;
  while (at != 0 && at + 1 < code.size()) {
    if (is_any(code[at], {"__launch_bounds__", "__cluster_dims__", "__maxnreg__"})) {
      at = skip_brackets(code, at + 1, "(", ")");
    } else if (is_any(code[at], {"void", "static", "inline"})) {
      ++at;
    } else {
      return code[at].kind == token::identifier ? at : 0;
    }
  }
  return 0;
}

/// The token range of the body, braces included, of the function named at `name`. It ends at 0 if in doubt.
std::pair<std::size_t, std::size_t> body_after(token_span code, std::size_t name) {
  const std::size_t body = skip_brackets(code, name + 1, "(", ")");
  return {body, body == 0 ? 0 : skip_brackets(code, body, "{", "}")};
}

/// A kernel in a `#define` has no name yet, so the preprocessor decides about its body.
std::string with_optional_bodies(std::string_view text) {
  std::string edited;
  const char* copied = text.data();
  for (const token& current : tokenize(text)) {
    const std::vector<token> code = directive_tokens(current);
    for (std::size_t at = 2; at < code.size() && code[0] == "define"; ++at) {
      std::size_t last = code[at] == "__global__" && !may_be_template(code, at) ? name_after(code, at) : 0;
      if (last == 0) continue;
      std::string name(code[last].text);
      for (; last + 2 < code.size() && code[last + 1] == "##"; last += 2)
        name += concat("##", code[last + 2].text);
      const auto [body, end] = body_after(code, last);
      if (end == 0) continue;
      const char *open = code[body].text.data(), *past_close = code[end - 1].text.data() + 1;
      edited += concat(std::string_view(copied, open), " CUPRIC_BODY_OF(", name, ")(",
                       std::string_view(open, past_close), ')');
      copied = past_close;
      at = end - 1;
    }
  }
  return concat(edited, std::string_view(copied, text.data() + text.size()));
}

/// The tokens are those of `text`, of which `kept` is a copy.
void make_empty_statement(std::string& kept, std::string_view text, const token& first, const token& last) {
  const auto start = kept.begin() + (first.text.data() - text.data());
  std::replace_if(
      start, start + (last.text.end() - first.text.begin()), [](char c) { return c != '\n'; }, ' ');
  *start = ';';
}

}  // namespace

bool has_unsafe_macros(std::string_view text) {
  if (text.find("__COUNTER__") != std::string_view::npos) return true;
  return std::ranges::any_of(tokenize(text), [](const token& current) {
    int depth = 0;
    for (const token& each : directive_tokens(current)) {
      if ((depth += (each == "{") - (each == "}")) < 0) break;
    }
    return depth != 0;
  });
}

std::string strip_other_kernels(std::string_view text, std::string_view wanted, const name_set& macros) {
  std::string kept(text);
  const std::vector<token> code = tokenize(text);
  for (std::size_t at = 0; at < code.size(); ++at) {
    const std::size_t name = code[at] == "__global__" ? name_after(code, at) : 0;
    if (name == 0 || macros.contains(code[name].text)) continue;
    if (at > 0 && code[at - 1] == "template" && (at == 1 || code[at - 2] != "extern")) {
      // Naming the wanted instance instantiates it too.
      std::size_t end = name;
      while (end < code.size() && code[end].kind != token::directive && code[end] != ";") ++end;
      if (end < code.size() && code[end] == ";") make_empty_statement(kept, text, code[at - 1], code[end]);
    } else if (code[name] != wanted && !may_be_template(code, at)) {
      const auto [body, end] = body_after(code, name);
      if (end != 0) make_empty_statement(kept, text, code[body], code[end - 1]);
    }
  }
  return with_optional_bodies(kept);
}

std::string strip_host_wrappers(std::string text, const name_set& macros) {
  if (text.find("<<<") == std::string::npos) return text;
  std::string kept = text;
  const std::vector<token> code = tokenize(text);
  bool may_be_for_device = false;
  for (std::size_t at = 1; at < code.size(); ++at) {
    const token& before = code[at - 1];
    may_be_for_device =
        !is_any(before, {";", "{", "}"}) &&
        (may_be_for_device || is_any(before, {"__global__", "__device__"}) || macros.contains(before.text));
    const std::size_t end =
        is_any(before, {")", "const", "noexcept"}) ? skip_brackets(code, at, "{", "}") : 0;
    if (end == 0) continue;
    const std::string_view body(code[at].text.data(), code[end - 1].text.data());
    const bool launches = std::ranges::any_of(token_span(code).subspan(at, end - at), [&](const token& each) {
      return body.substr(each.text.data() - body.data()).starts_with("<<<");
    });
    if (launches && !may_be_for_device) make_empty_statement(kept, text, code[at], code[end - 1]);
    at = end - 1;
  }
  return kept;
}

}  // namespace cupric::detail::jit
