#include "jit/user_code/translation_unit.hpp"

#include <algorithm>
#include <climits>
#include <map>

#include "base/os/host.hpp"
#include "base/process_state.hpp"
#include "base/text.hpp"
#include "jit/user_code/demangle.hpp"

namespace cupric::detail::jit {
namespace {

constexpr std::string_view include_mark = "#include ";

template <class Test>
const source* first_of(const source_list& sources, Test test) {
  const auto found = std::ranges::find_if(sources, [&](const source* code) { return test(*code); });
  return found == sources.end() ? nullptr : *found;
}

bool has_text_of(const source_list& sources, const source& code) {
  return first_of(sources, [&](const source& other) { return other.is_same_text(code); }) != nullptr;
}

void add_with_includes(source_list& sources, const source& code) {
  if (code.is_file() && has_text_of(sources, code)) return;
  sources.push_back(&code);
  for (const auto& [spelling, path] : code.includes) {
    if (const source* included = embedded_file(path, code)) add_with_includes(sources, *included);
  }
}

/// Of a summary's `#include`.
std::string_view included_path(std::string_view directive) {
  return directive.substr(directive.find('\n') + 1);
}

/// The device code that a summary's `#include` reads, which may be an installed copy of the embedded file.
const source* included_file(std::string_view directive, const source_list& candidates) {
  const source* found = nullptr;
  for (const source* code : candidates) {
    if (code->line != whole_file ||
        !directive.substr(include_mark.size()).starts_with(file_signature(code->file, code->text) + '\n'))
      continue;
    if (code->file == included_path(directive)) return code;
    if (!found) found = code;
  }
  return found;
}

/// The file of a summary that `__FILE__` means, which may be relative or lead through a link.
std::string_view path_in(const source& summary, std::string_view file) {
  const auto shared_ending = [&](std::string_view path) {
    return std::mismatch(path.rbegin(), path.rend(), file.rbegin(), file.rend()).first - path.rbegin();
  };
  std::string_view best = summary.file;
  for (const auto& [line, directive] : summary.includes) {
    if (directive.starts_with(include_mark) && shared_ending(included_path(directive)) > shared_ending(best))
      best = included_path(directive);
  }
  return best.ends_with(concat('/', file.substr(file.rfind('/') + 1))) ? best : std::string_view();
}

source_list summaries_including(const source& file) {
  source_list summaries = all_sources(file.binary());
  std::erase_if(summaries, [&](const source* summary) {
    return summary->line != unit_summary || summary->binary() != file.binary() ||
           std::ranges::none_of(summary->includes, [&](const auto& entry) {
             return entry.second.starts_with(include_mark) && included_path(entry.second) == file.file;
           });
  });
  return summaries;
}

bool is_from_precompiled_header(std::string_view unit) {
  return unit.find("_pch.") != std::string_view::npos || unit.substr(unit.rfind('.') + 1).starts_with('h');
}

}  // namespace

const declaration* definition_in(const source& code, std::string_view qualified_name) {
  const auto& all = code.names().declarations;
  const auto found = std::ranges::find_if(all, [&](const declaration& each) {
    return each.is_definition && qualified_name.ends_with(each.name) &&
           each.scope + each.name == qualified_name;
  });
  return found == all.end() ? nullptr : &*found;
}

translation_unit::translation_unit(const char* unit) : translation_unit(unit, summary_of(unit)) {}

translation_unit::translation_unit(const char* unit, const source* summary)
    : unit_(unit), summary_(summary), binary_(unit ? os::binary_holding(unit) : summary->binary()) {
  for (const source* code : all_sources(binary_)) {
    if (!code->is_block() || code->binary() != binary_) continue;
    const source* own = unit_ ? nullptr : summary_of(code->unit);
    if (own && own->file == summary->file) unit_ = code->unit;
    if (code->unit == unit_) blocks_.push_back(code);
  }
  for (const source* block : blocks_) guess_files(block->names());
}

std::optional<translation_unit> translation_unit::defining(const device_name& name) {
  const std::string spelled = tagged_name(*name.tag);
  const std::string_view qualified = without_arguments(spelled),
                         word = qualified.substr(qualified.rfind(':') + 1), mangled = name.tag->name();
  const bool is_internal = mangled.find(concat('L', word.size(), word)) != std::string_view::npos ||
                           mangled.find("_GLOBAL__N") != std::string_view::npos;
  const bool is_instance = qualified.size() < spelled.size();
  const auto defines = [&](const source& code) {
    const declaration* found = definition_in(code, qualified);
    return found && (is_internal || !found->is_internal);
  };
  const auto mentions = [&](const source& code) { return code.names().mentions.contains(word); };
  const auto pastes = [](const source& code) { return code.names().pastes; };

  const translation_unit own(name.unit);
  const source_list seen = own.sources();
  source_list others = all_sources(own.binary_);
  std::erase_if(others, [&](const source* code) { return is_internal && !code->is_file(); });
  const source* found = first_of(seen, defines);
  // C++ allows no second definition of an external name, so another unit's is the right one.
  if (!found && !is_internal) found = first_of(others, defines);
  // A macro may have written it, or the outline missed it. The compiler will tell.
  if (!found) found = first_of(seen, mentions);
  if (!found && own.summary_) found = first_of(seen, pastes);
  if (!found) found = first_of(others, defines);
  if (!found) found = first_of(others, mentions);
  if (!found && !own.summary_) found = first_of(others, pastes);
  if (!found) return std::nullopt;

  translation_unit home = own;
  if (found->is_block() ? found->unit == own.unit_ : has_text_of(seen, *found) && own.summary_) return home;
  // Another unit that includes the file has its own static variables, specialisations and macros.
  const bool is_sole_includer = !own.summary_ && is_from_precompiled_header(name.unit) && found->is_file() &&
                                summaries_including(*found).size() == 1;
  if (found->is_block() || is_sole_includer || (!is_internal && !is_instance && !has_text_of(seen, *found)))
    return own.holding(*found);
  home.add_file(*found);
  return home;
}

translation_unit translation_unit::holding(const source& code) const {
  if (code.is_block()) return translation_unit(code.unit);
  if (const source_list summaries = summaries_including(code); !summaries.empty())
    return {nullptr, summaries[0]};
  translation_unit with_it = *this;
  with_it.add_file(code);
  return with_it;
}

std::vector<translation_unit> translation_unit::linked_units() const {
  std::vector<translation_unit> units;
  source_list seen = sources();
  const source_list all = all_sources(binary_);
  for (std::size_t index = 0; index < seen.size(); ++index) {
    for (const declaration& each : seen[index]->names().declarations) {
      if (each.is_definition || each.is_kernel || each.is_internal) continue;
      const std::string name = each.scope + each.name;
      int mentions = 0;
      for (const source* code : seen) {
        const auto found = code->names().mentions.find(each.name);
        mentions += found == code->names().mentions.end() ? 0 : found->second;
      }
      if (mentions < 2 || first_of(seen, [&](const source& code) { return definition_in(code, name); }))
        continue;
      const source* found = first_of(all, [&](const source& code) {
        const declaration* definition = definition_in(code, name);
        return definition && !definition->is_internal;
      });
      if (!found) continue;
      for (const source* code : units.emplace_back(holding(*found)).sources()) {
        if (!has_text_of(seen, *code)) seen.push_back(code);
      }
    }
  }
  return units;
}

void translation_unit::add_lambda(const source& lambda) {
  blocks_.insert(std::ranges::upper_bound(blocks_, lambda.counter, {}, &source::counter), &lambda);
  guess_files(lambda.names());
}

void translation_unit::guess_files(const outline& text) {
  if (summary_) return;
  const auto is_wanted = [&](std::string_view word) {
    return text.mentions.contains(word) && !text.locals.contains(word);
  };
  // What the unit's blocks define is no sign of a file.
  const auto is_taken = [&](const declaration& each) {
    return first_of(blocks_,
                    [&](const source& block) { return definition_in(block, each.scope + each.name); });
  };
  name_set found_nearby;
  for (const source* code : all_sources(binary_)) {
    if (code->line != whole_file) continue;
    name_set words;
    for (const declaration& each : code->names().declarations) {
      if (!each.is_kernel && is_wanted(each.name) && !is_taken(each)) words.insert(each.name);
    }
    std::ranges::copy_if(code->names().macros, std::inserter(words, words.end()), is_wanted);
    const auto is_new = [&](const std::string& word) { return !found_nearby.contains(word); };
    if (std::ranges::any_of(words, is_new) || (!words.empty() && code->binary() == binary_)) add_file(*code);
    if (code->binary() == binary_) found_nearby.merge(words);
  }
}

void translation_unit::add_files_of(const translation_unit& same) {
  for (const source* file : same.files_) add_file(*file);
}

void translation_unit::add_file(const source& file) {
  source_list reached;
  for (const source* earlier : files_) add_with_includes(reached, *earlier);
  if (has_text_of(reached, file)) return;
  reached.clear();
  add_with_includes(reached, file);
  std::erase_if(files_, [&](const source* earlier) { return has_text_of(reached, *earlier); });
  files_.push_back(&file);
}

std::vector<translation_unit::piece> translation_unit::pieces() const {
  std::vector<piece> pieces;
  pieces.reserve(files_.size() + blocks_.size());
  for (const source* file : files_) pieces.push_back({file});
  std::size_t blocks_done = 0;
  const auto add_blocks = [&](std::size_t end) {
    for (; blocks_done < end; ++blocks_done) pieces.push_back({blocks_[blocks_done]});
  };
  if (summary_) {
    const source_list candidates = all_sources(binary_);
    std::vector<std::string_view> paths, open_files{summary_->file};
    paths.reserve(blocks_.size());
    for (const source* block : blocks_) paths.push_back(path_in(*summary_, block->file));
    // NVRTC reads an embedded file's directives itself.
    std::size_t embedded_from = SIZE_MAX;
    for (const auto& [line, directive] : summary_->includes) {
      const int reached = directive == "#end" ? INT_MAX : std::stoi(line);
      for (std::size_t index = blocks_done; index < blocks_.size(); ++index) {
        if (paths[index] == open_files.back() && blocks_[index]->line < reached) add_blocks(index + 1);
      }
      const bool is_own = open_files.size() < embedded_from;
      if (directive == "#end") {
        if (open_files.size() == embedded_from) embedded_from = SIZE_MAX;
        open_files.pop_back();
      } else if (directive.starts_with(include_mark)) {
        open_files.push_back(included_path(directive));
        const source* file = is_own ? included_file(directive, candidates) : nullptr;
        if (file) pieces.push_back({file}), embedded_from = open_files.size();
      } else if (is_own) {
        pieces.push_back({nullptr, directive});
      }
    }
  }
  add_blocks(blocks_.size());
  return pieces;
}

source_list translation_unit::sources() const {
  source_list sources;
  for (const piece& each : pieces()) {
    if (each.code) add_with_includes(sources, *each.code);
  }
  return sources;
}

std::vector<std::string> translation_unit::flags() const {
  return summary_ ? summary_->definitions : std::vector<std::string>();
}

int translation_unit::number() const {
  struct unit_numbers : std::map<std::string, int> {};
  auto& numbers = process_state<unit_numbers>();
  const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  const int next = static_cast<int>(numbers.size()) + 1;
  // A unit keeps its number when a lambda tells its name, and so its summary, only later.
  const std::string by_address = concat(address(unit_), ' ', unit_ ? unit_ : "");
  if (!summary_) return numbers.try_emplace(by_address, next).first->second;
  const auto earlier = numbers.find(by_address);
  return numbers
      .try_emplace(concat(address(binary_), summary_->file),
                   earlier == numbers.end() ? next : earlier->second)
      .first->second;
}

}  // namespace cupric::detail::jit
