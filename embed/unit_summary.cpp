#include "unit_summary.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "jit/user_code/scanner.hpp"

namespace cupric::detail::embed {
namespace {

bool opens(const directive& each) { return each.keyword.starts_with("if"); }
bool continues(const directive& each) { return each.keyword == "else" || each.keyword.starts_with("elif"); }
bool changes_macro(const directive& each) {
  return (each.keyword == "define" || each.keyword == "undef") && !each.name.empty() &&
         !each.name.starts_with("__") && each.name != "NDEBUG";
}

bool tests_for_cuda(const directive& each) {
  return std::ranges::any_of(each.identifiers,
                             [](const std::string& identifier) { return identifier.starts_with("__CUDA"); });
}

/// The `#endif` of the `#if` at `start`, or the end.
std::size_t end_of_conditional(const std::vector<directive>& all, std::size_t start) {
  int depth = 0;
  while (start < all.size() && (depth += opens(all[start]) - (all[start].keyword == "endif")) > 0) ++start;
  return start;
}

std::string entry(int line, std::string_view text) {
  return concat('"', line, "\", ", quoted_literal(text), ",\n");
}

}  // namespace

std::vector<directive> directives_of(std::string_view text) {
  std::vector<directive> all;
  std::vector<bool> cuda_tests;
  int line = 1;
  const char* counted = text.data();
  for (const jit::token& piece : jit::tokenize(text)) {
    const auto identifiers = directive_tokens(piece);
    if (identifiers.empty()) continue;
    line += static_cast<int>(std::count(counted, piece.text.data(), '\n'));
    counted = piece.text.data();
    directive& each = all.emplace_back(directive{
        line, std::string(identifiers[0].text),
        std::string(identifiers.size() > 1 ? identifiers[1].text : ""), concat('#', identifiers[0].text)});
    for (std::size_t at = 1; at < identifiers.size(); ++at) {
      each.text += concat(identifiers[at - 1].text.end() == identifiers[at].text.begin() ? "" : " ",
                          identifiers[at].text);
      if (identifiers[at].kind == jit::token::identifier) each.identifiers.emplace(identifiers[at].text);
      each.has_call |= at > 1 && identifiers[at] == "(" &&
                       identifiers[at - 1].kind == jit::token::identifier && identifiers[at - 1] != "defined";
    }
    each.included = included_name(identifiers);
    if (opens(each)) cuda_tests.push_back(false);
    if ((opens(each) || continues(each)) && !cuda_tests.empty() && tests_for_cuda(each))
      cuda_tests.back() = true;
    if (each.keyword == "endif" && !cuda_tests.empty()) cuda_tests.pop_back();
    each.is_behind_cuda_test = std::ranges::count(cuda_tests, true) > 0;
  }
  return all;
}

project_file::project_file(const std::string& path, const std::string& text, bool is_embedded)
    : signature(jit::file_signature(path, text)),
      directives(directives_of(text)),
      has_device_code(is_embedded) {
  for (const char* sign :
       {"__device__", "__global__", "__constant__", "CUPRIC_FN", "CUPRIC_LAMBDA", "CUPRIC_DEVICE_CODE"})
    has_device_code |= text.find(sign) != std::string::npos;
  for (const jit::token& piece : jit::tokenize(has_device_code ? std::string_view(text) : "")) {
    if (piece.kind == jit::token::identifier) identifiers.emplace(piece.text);
  }
  for (const directive& each : directives) {
    if (has_device_code) identifiers.insert(each.identifiers.begin(), each.identifiers.end());
    is_read_once |= each.text == "#pragma once";
  }
  if (directives.size() > 2 && directives[0].keyword == "ifndef" &&
      directives[1].text == "#define " + directives[0].name &&
      end_of_conditional(directives, 0) + 1 == directives.size()) {
    is_read_once = true;
    directives.pop_back();
    directives.erase(directives.begin());
  }
}

struct unit_summaries::listing_state {
  jit::name_set open, certainly_read, listed, changed_macros;
};

unit_summaries::unit_summaries(const project& files, jit::name_set embedded_identifiers)
    : files_(files), identifiers_(std::move(embedded_identifiers)) {
  for (const auto& [path, file] : files) {
    identifiers_.insert(file.identifiers.begin(), file.identifiers.end());
    if (file.has_device_code) relevant_.insert(path);
  }
  const auto total = [&] {
    return identifiers_.size() + needed_.size() + calling_.size() + relevant_.size();
  };
  for (std::size_t known = 0; std::exchange(known, total()) != total();) {
    needed_.insert(identifiers_.begin(), identifiers_.end());
    for (const auto& [path, file] : files) {
      for (const directive& each : file.directives) {
        const bool is_needed = changes_macro(each) && needed_.contains(each.name);
        if (is_needed || relevant_.contains(each.included)) relevant_.insert(path);
        if (is_needed && identifiers_.contains(each.name))
          identifiers_.insert(each.identifiers.begin(), each.identifiers.end());
        if (is_needed || ((opens(each) || continues(each)) && relevant_.contains(path)))
          needed_.insert(each.identifiers.begin(), each.identifiers.end());
        const auto calls = [&](const std::string& identifier) { return calling_.contains(identifier); };
        if (changes_macro(each) && (each.has_call || std::ranges::any_of(each.identifiers, calls)))
          calling_.insert(each.name);
      }
    }
  }
}

std::string unit_summaries::list_for(const std::string& unit) const {
  listing_state state{.open = {unit}, .certainly_read = {}, .listed = {}, .changed_macros = {}};
  const std::string list = list_file(unit, state);
  std::string before, after;
  for (const std::string& name : state.changed_macros) {
    before += concat("#pragma push_macro(\"", name, "\")\n");
    after += concat("#pragma pop_macro(\"", name, "\")\n");
  }
  return before + list + after;
}

std::string unit_summaries::list_file(const std::string& path, listing_state& state) const {
  const project_file& file = files_.at(path);
  std::string list;
  for (std::size_t at = 0; at < file.directives.size(); ++at) list += list_branch(file, at, true, state);
  return list;
}

std::string unit_summaries::list_branch(const project_file& file, std::size_t& at, bool is_certain,
                                        listing_state& state) const {
  std::string list;
  for (; at < file.directives.size(); ++at) {
    const directive& each = file.directives[at];
    if (continues(each) || each.keyword == "endif") break;
    if (opens(each)) {
      list += list_conditional(file, at, is_certain, state);
    } else if (changes_macro(each) && is_certain && needed_.contains(each.name)) {
      state.changed_macros.insert(each.name);
      list += concat("#undef ", each.name, '\n', each.text, '\n',
                     identifiers_.contains(each.name) ? entry(each.line, each.text) : "");
    } else if (!each.included.empty() && !state.open.contains(each.included)) {
      const project_file& included = files_.at(each.included);
      // Any file may be another target's device code, so each is listed at least once.
      if (!state.listed.insert(each.included).second && !relevant_.contains(each.included)) continue;
      if (included.is_read_once && !state.certainly_read.insert(each.included).second) continue;
      state.open.insert(each.included);
      std::string inside = entry(each.line, concat("#include ", included.signature, '\n', each.included));
      inside += list_file(each.included, state) + entry(0, "#end");
      state.open.erase(each.included);
      if (included.is_read_once) {
        const std::string guard =
            concat("CUPRIC_READ_", std::distance(files_.begin(), files_.find(each.included)));
        state.changed_macros.insert(guard);
        inside = concat("#ifndef ", guard, "\n#define ", guard, '\n', inside, "#endif\n");
      }
      list += inside;
    }
  }
  return list;
}

std::string unit_summaries::list_conditional(const project_file& file, std::size_t& at, bool is_certain,
                                             listing_state& state) const {
  // Where the condition differs on the GPU, or calls what only another header defines, the includes of every
  // branch count and the macros of none.
  const std::size_t end = end_of_conditional(file.directives, at);
  const auto calls = [&](const std::string& identifier) { return calling_.contains(identifier); };
  bool is_decidable = true;
  for (std::size_t branch = at; branch < end; ++branch) {
    const directive& each = file.directives[branch];
    if (branch > at && opens(each)) {
      branch = end_of_conditional(file.directives, branch);
    } else if (opens(each) || continues(each)) {
      is_decidable &= !tests_for_cuda(each) && !each.has_call &&
                      (each.keyword.ends_with("def") || std::ranges::none_of(each.identifiers, calls));
    }
  }
  std::string list, branches;
  const jit::name_set read_before = state.certainly_read;
  while (at < end) {
    const std::string& condition = file.directives[at++].text;
    const std::string branch = list_branch(file, at, is_certain && is_decidable, state);
    list += concat(condition, '\n', branch);
    branches += branch;
    state.certainly_read = read_before;
  }
  return is_decidable && !branches.empty() ? list + "#endif\n" : branches;
}

}  // namespace cupric::detail::embed
