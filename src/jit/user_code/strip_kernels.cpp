#include "jit/user_code/strip_kernels.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "base/text.hpp"
#include "jit/user_code/tokens.hpp"

namespace cupric::detail::jit {
namespace {

using token_span = std::span<const token>;

/// Just past the partner of the bracket at `start`. It is 0 unless the two pair up whichever arms of an `#if`
/// are taken, and the directives between them affect nothing outside.
std::size_t past_group(token_span code, std::size_t start, std::string_view open, std::string_view close) {
  if (start >= code.size() || code[start] != open) return 0;
  std::vector<int> depths_at_if;
  int depth = 0;
  for (std::size_t at = start; at < code.size(); ++at) {
    if (code[at].kind == token::directive) {
      const std::vector<token> words = words_of(code[at]);
      if (words.empty()) continue;
      if (is_any(words[0], {"if", "ifdef", "ifndef"})) {
        depths_at_if.push_back(depth);
      } else if (is_any(words[0], {"elif", "else", "endif"})) {
        if (depths_at_if.empty() || depths_at_if.back() != depth) return 0;
        if (words[0] == "endif") depths_at_if.pop_back();
      } else if (words.size() < 2 || words[0] != "pragma" || words[1] != "unroll") {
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
      at = past_group(code, at + 1, "(", ")");
    } else if (is_any(code[at], {"void", "static", "inline"})) {
      ++at;
    } else {
      return code[at].kind == token::word ? at : 0;
    }
  }
  return 0;
}

/// A kernel in a `#define` has no name yet, so the preprocessor decides about its body.
std::string with_optional_bodies(std::string_view text) {
  std::string edited;
  const char* copied = text.data();
  for (const token& piece : tokenize(text)) {
    const std::vector<token> code = piece.kind == token::directive ? words_of(piece) : std::vector<token>();
    for (std::size_t at = 2; at < code.size() && code[0] == "define"; ++at) {
      std::size_t last = code[at] == "__global__" && !may_be_template(code, at) ? name_after(code, at) : 0;
      if (last == 0) continue;
      std::string name(code[last].text);
      for (; last + 2 < code.size() && code[last + 1] == "##"; last += 2)
        name += concat("##", code[last + 2].text);
      const std::size_t body = past_group(code, last + 1, "(", ")");
      const std::size_t end = body == 0 ? 0 : past_group(code, body, "{", "}");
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

}  // namespace

bool hides_structure(std::string_view text) {
  if (text.find("__COUNTER__") != std::string_view::npos) return true;
  return std::ranges::any_of(tokenize(text), [](const token& piece) {
    const std::vector<token> words = piece.kind == token::directive ? words_of(piece) : std::vector<token>();
    int depth = 0;
    for (const token& word : words) {
      if ((depth += (word == "{") - (word == "}")) < 0) break;
    }
    return depth != 0;
  });
}

std::string without_other_kernels(std::string_view text, std::string_view wanted, const name_set& macros) {
  std::string kept(text);
  const std::vector<token> code = tokenize(text);
  const auto make_empty_statement = [&](const token& first, const token& last) {
    const auto start = kept.begin() + (first.text.data() - text.data());
    std::replace_if(
        start, start + (last.text.end() - first.text.begin()), [](char c) { return c != '\n'; }, ' ');
    *start = ';';
  };
  for (std::size_t at = 0; at < code.size(); ++at) {
    const std::size_t name = code[at] == "__global__" ? name_after(code, at) : 0;
    if (name == 0 || macros.contains(code[name].text)) continue;
    if (at > 0 && code[at - 1] == "template" && (at == 1 || code[at - 2] != "extern")) {
      // Naming the wanted instance instantiates it too.
      std::size_t end = name;
      while (end < code.size() && code[end].kind != token::directive && code[end] != ";") ++end;
      if (end < code.size() && code[end] == ";") make_empty_statement(code[at - 1], code[end]);
    } else if (code[name] != wanted && !may_be_template(code, at)) {
      const std::size_t body = past_group(code, name + 1, "(", ")");
      const std::size_t end = body == 0 ? 0 : past_group(code, body, "{", "}");
      if (end != 0) make_empty_statement(code[body], code[end - 1]);
    }
  }
  return with_optional_bodies(kept);
}

}  // namespace cupric::detail::jit
