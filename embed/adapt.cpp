#include "adapt.hpp"

#include "base/text.hpp"
#include "cupric/detail/assembly_kind.hpp"
#include "jit/reading/read_code.hpp"

namespace cupric::detail::embed {
namespace {

using namespace jit::reading;

std::string_view text_between(const word& first, const word& last) {
  return {first.text.data(), last.text.data() + last.text.size()};
}

/// The lexer gives each of the three its own word.
bool is_triple(word_span code, std::size_t at, std::string_view triple) {
  return at + 2 < code.size() && text_between(code[at], code[at + 2]) == triple;
}

/// The position where the name, with any namespaces and template arguments, that ends before `end` starts.
std::size_t start_of_name(word_span code, std::size_t end) {
  std::size_t at = end - 1;
  for (int depth = 0;
       at > 0 && (depth += (code[at] == ">") - (code[at] == "<"), depth > 0 || code[at] == "<");)
    --at;
  while (at > 1 && is_any(code[at - 1], {"::", "##"}) && code[at - 2].is_identifier() &&
         code[at - 2] != "else")
    at -= 2;
  return at - (at > 0 && code[at - 1] == "::");
}

}  // namespace

bool may_need_adapting(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"__CUDA", "<<<", "asm"},
      [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; });
}

adapted_file::adapted_file(std::string path, std::string_view text)
    : path_(std::move(path)), text_(text), words_(words_of(text, {{}, 1})) {}

void adapted_file::replace(std::string_view old, std::string replacement) {
  // A line that a backslash continued stays continued.
  for (std::size_t at = old.find('\n'); at != std::string_view::npos; at = old.find('\n', at + 1))
    replacement += old.substr(0, at).ends_with('\\') || old.substr(0, at).ends_with("\\\r") ? " \\\n" : "\n";
  edits_.emplace(old.data(), std::pair(old.size(), std::move(replacement)));
}

void adapted_file::replace_cuda_syntax() {
  const auto replace_in = [&](word_span code) {
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (is_any(code[at], {"asm", "__asm", "__asm__"})) replace_ptx(code, at);
      if (at > 0 && is_triple(code, at, "<<<") && code[at - 1] != "operator") replace_launch(code, at);
    }
  };
  replace_in(words_);
  for (const word& each : words_) replace_in(directive_words(each));
}

void adapted_file::replace_ptx(word_span code, std::size_t keyword) {
  std::size_t open = keyword + 1;
  if (open < code.size() && is_any(code[open], {"volatile", "__volatile", "__volatile__"})) ++open;
  if (open >= code.size() || code[open] != "(") return;
  const word_span inside = inside_group(code, open);
  std::string source;
  for (const word& each : inside) source += each.kind == jit::token::directive ? "" : each.text;
  if (kind_of_assembly(source) != assembly_kind::ptx ||
      std::ranges::count(inside, jit::token::directive, &word::kind) > 0)
    return;
  // The operands stay in use, or the compiler would warn of them.
  std::string call = "(";
  for (std::size_t at = 1; at < inside.size(); ++at) {
    if (inside[at] != "(" || !inside[at - 1].text.starts_with('"')) continue;
    const word_span operand = inside_group(inside, at);
    call += concat("static_cast<void>(", spelled(operand), "), ");
    at += operand.size();
  }
  replace(text_between(code[keyword], code[past_group(code, open) - 1]), call + "::cupric::gpu_only())");
}

void adapted_file::replace_launch(word_span code, std::size_t opening) {
  std::size_t closing = opening + 3;
  // The configuration may end with a template's own bracket.
  while (closing + 3 < code.size() && !(is_triple(code, closing, ">>>") && code[closing + 3] == "(")) {
    if (code[closing] == ";") return;
    closing = code[closing] == "(" ? past_group(code, closing) : closing + 1;
  }
  if (closing + 3 >= code.size()) return;
  replace(code[start_of_name(code, opening)].text.substr(0, 0), "CUPRIC_CHEVRONS(");
  replace(text_between(code[opening], code[opening + 2]), ")(");
  replace(text_between(code[closing], code[closing + 2]), ")");
  has_launches_ = true;
}

void adapted_file::replace_stride_loops(const unit_names& unit, bool is_embedded) {
  const auto replace_in = [&](word_span code) {
    const std::vector<stride_loop> loops = find_stride_loops(code, unit);
    for (const stride_loop& loop : loops) {
      replace(text_between(loop.header.front(), loop.header.back()),
              concat("for (", loop.start, ";;) CUPRIC_STRIDE_LOOP(", loop.counter, ", (", loop.bound, "), (",
                     loop.stride, ")) "));
      if (!loop.increment.empty()) replace(text_between(loop.increment.front(), loop.increment.back()), "");
      const std::string_view last = loop.body.back().text;
      replace(last, concat(last, " CUPRIC_END_STRIDE_LOOP "));
    }
    return !loops.empty();
  };
  if (is_embedded) replace_in(words_);
  for (std::size_t at = 0; at + 1 < words_.size(); at = words_[at] == "(" ? past_group(words_, at) : at + 1) {
    if (words_[at] != "CUPRIC_DEVICE_CODE" || words_[at + 1] != "(") continue;
    const word_span code = inside_group(words_, at + 1);
    if (!replace_in(code)) continue;
    replace(words_[at].text, "CUPRIC_ADAPTED_DEVICE_CODE");
    replace(words_[at + 1].text, concat('(', quoted_literal(spelled(code)), ", "));
  }
}

void adapted_file::choose_branches(const std::map<int, int>& branches, const std::string& embedded_as) {
  if (branches.empty()) return;
  std::string list;
  for (const auto& [line, branch] : branches) list += concat(line, ' ', branch, ' ');
  add_prologue(
      concat("#include <cupric/kernel.hpp>\n",
             "__attribute__((init_priority(101))) static const ::cupric::detail::source_registration ",
             "CUPRIC_NUMBERED(cupric_branches_, __COUNTER__)({\"", list, "\", ", quoted_literal(embedded_as),
             ", ::cupric::detail::branch_list, true, ::cupric::detail::this_unit, __BASE_FILE__});\n"));
  for (std::size_t at = 0; at < words_.size(); ++at) {
    const auto chosen = branches.find(words_[at].where.line);
    if (chosen == branches.end() || words_[at].kind != jit::token::directive) continue;
    const std::vector<std::size_t> starts = branches_of(words_, at);
    for (int branch = 0; branch + 1 < static_cast<int>(starts.size()); ++branch)
      replace(words_[starts[branch]].text,
              concat(branch == 0 ? "#if " : "#elif ", int{branch == chosen->second}));
  }
}

/// Inside the include guard, which may skip this copy because a precompiled header has read the original.
void adapted_file::add_prologue(const std::string& lines) {
  const auto keyword_at = [&](std::size_t at) {
    const words directive = at < words_.size() ? directive_words(words_[at]) : words();
    return directive.empty() ? "" : directive[0].text;
  };
  const std::size_t first = keyword_at(0) == "pragma";
  const bool is_guarded = keyword_at(first).starts_with("if") && keyword_at(first + 1) == "define" &&
                          branches_of(words_, first).at(1) + 1 == words_.size();
  const char* start =
      is_guarded ? words_[first + 1].text.data() + words_[first + 1].text.size() + 1 : text_.data();
  replace(
      text_.substr(start - text_.data(), 0),
      concat(lines, "#line ", 1 + std::count(text_.data(), start, '\n'), ' ', quoted_literal(path_), '\n'));
}

void adapted_file::redirect_includes(const std::map<std::string, std::string>& paths) {
  for (const word& each : words_) {
    const std::string_view spelling = included_name(directive_tokens(each));
    if (const auto path = paths.find(std::string(spelling)); path != paths.end())
      replace(spelling, concat('"', path->second, '"'));
  }
}

std::string adapted_file::text() const {
  std::string edited = concat(has_launches_ ? "#include <cupric/detail/cpu_language/chevrons.hpp>\n" : "",
                              "#line 1 ", quoted_literal(path_), '\n');
  const char* copied = text_.data();
  for (const auto& [start, edit] : edits_) {
    edited += concat(std::string_view(copied, std::max(copied, start)), edit.second);
    copied = std::max(copied, start + edit.first);
  }
  return concat(edited, std::string_view(copied, text_.data() + text_.size()));
}

}  // namespace cupric::detail::embed
