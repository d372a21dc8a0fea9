#include "jit/sources.hpp"

#include <algorithm>

#include "base/host.hpp"
#include "base/lock.hpp"
#include "base/text.hpp"
#include "jit/names.hpp"

namespace cupric::detail {
namespace jit {
namespace {

using source_list = std::vector<const source*>;

/// By number, which is the order of registration.
std::map<int, source>& registry() {
  static auto& sources = *new std::map<int, source>;
  return sources;
}

/// What macros have told of their units' names.
std::map<const char*, std::string>& unit_names() {
  static auto& names = *new std::map<const char*, std::string>;
  return names;
}

template <class Wanted>
const declaration* find_declaration(const source& code, Wanted wanted) {
  const auto& all = code.names().declarations;
  const auto found = std::find_if(all.begin(), all.end(), wanted);
  return found == all.end() ? nullptr : &*found;
}

/// The sources that pass a test, from the given program or plugin if it has any.
template <class Test>
source_list nearest(const void* binary, Test test) {
  source_list near, far;
  for (const auto& [number, code] : registry()) {
    if (test(code)) (code.binary() == binary ? near : far).push_back(&code);
  }
  return near.empty() ? far : near;
}

/// What the build noted of a translation unit, or null if it was not shown that unit.
const source* summary_of(const char* unit) {
  const auto renamed = unit_names().find(unit);
  std::string_view name = renamed == unit_names().end() ? unit : renamed->second.c_str();
  while (name.starts_with("./") || name.starts_with("../")) name.remove_prefix(name.find('/') + 1);
  const std::string ending = name.starts_with('/') ? std::string(name) : concat('/', name);
  const void* binary = os::binary_holding(unit);
  const source* found = nullptr;
  for (const auto& [number, code] : registry()) {
    if (code.line != unit_summary || !code.file.ends_with(ending) || code.binary() != binary) continue;
    if (found && found->file != code.file) return nullptr;
    found = &code;
  }
  return found;
}

/// The embedded files that a unit is known to include, in order, and then its own blocks.
source_list seen_by(const char* unit) {
  source_list seen;
  if (const source* summary = summary_of(unit)) {
    for (const auto& entry : summary->included_files) {
      const source_list copies = nearest(summary->binary(), [&](const source& code) {
        return code.is_file() && file_signature(code.file, code.text) == entry.first;
      });
      const auto exact = std::find_if(copies.begin(), copies.end(),
                                      [&](const source* code) { return code->file == entry.second; });
      if (!copies.empty()) seen.push_back(exact != copies.end() ? *exact : copies[0]);
    }
  }
  for (const auto& [number, code] : registry()) {
    if (code.is_block() && code.unit == unit) seen.push_back(&code);
  }
  return seen;
}

template <class Wanted>
source_list declaring(source_list sources, Wanted wanted) {
  std::erase_if(sources, [&](const source* code) { return find_declaration(*code, wanted) == nullptr; });
  return sources;
}

/// A definition that a unit does not see itself: in a file that it may include, if nobody knows which it
/// does, or else wherever the linker could find it.
template <class Wanted>
source_list defined_elsewhere(const char* unit, bool may_guess, bool may_link, Wanted wanted) {
  const bool guesses = may_guess && summary_of(unit) == nullptr;
  const auto search = [&](bool in_files) {
    return nearest(os::binary_holding(unit), [&](const source& code) {
      return (in_files ? code.is_file() : code.is_block()) &&
             find_declaration(code, [&](const declaration& each) {
               return each.is_definition && wanted(each) &&
                      ((in_files && guesses) || (may_link && !each.is_internal));
             });
    });
  };
  const source_list found = search(true);
  return found.empty() ? search(false) : found;
}

}  // namespace

source::source(const device_text& given)
    : text(given.text), file(given.file), line(given.line), asserts(given.asserts), unit(given.unit) {
  for (const char* const* each = given.definitions; each && *each; ++each) definitions.emplace_back(*each);
  for (const char* const* each = given.includes; each && *each; each += 2)
    included_files.emplace_back(each[0], each[1]);
}

const outline& source::names() const { return names_ ? *names_ : names_.emplace(outline_of(text)); }

const void* source::binary() const { return binary_ ? binary_ : binary_ = os::binary_holding(unit); }

const source* embedded_file(const std::string& path, const source& includer) {
  for (const auto& [number, code] : registry()) {
    if (code.is_file() && code.unit == includer.unit && code.file == path) return &code;
  }
  return nullptr;
}

source_selection::source_selection(const char* unit, const char* unit_name) : unit_(unit) {
  if (unit_name) unit_names()[unit] = unit_name;
}

bool source_selection::add_definition(std::string_view name) {
  const std::string_view qualified = without_arguments(name);
  const auto is_it = [&](const declaration& each) {
    return each.is_definition && each.scope + each.name == qualified;
  };
  source_list found = declaring(seen_by(unit_), is_it);
  if (found.empty()) found = defined_elsewhere(unit_, true, true, is_it);
  if (!found.empty()) definition_ = find_declaration(*found[0], is_it);
  // Otherwise a macro in a file may have written it, under a name that is mentioned or pasted together.
  for (const bool pasted : {false, true}) {
    if (!found.empty()) break;
    const source_list seen = seen_by(unit_);
    found = nearest(os::binary_holding(unit_), [&](const source& code) {
      if (!code.is_file() || (summary_of(unit_) && std::count(seen.begin(), seen.end(), &code) == 0))
        return false;
      return pasted ? code.text.find("##") != std::string::npos
                    : code.names().mentions.contains(qualified.substr(qualified.rfind(':') + 1));
    });
  }
  for (const source* code : found) add(*code);
  add_mentions(name.substr(qualified.size()));
  return !found.empty();
}

void source_selection::add_mentions(std::string_view text) {
  const outline names = outline_of(text);
  for (const std::string& word : names.mentions) add_word(word, unit_, true, !names.locals.contains(word));
  add_unnamed_effects(unit_);
}

void source_selection::add(const source& needed) {
  if (std::any_of(chosen_.begin(), chosen_.end(),
                  [&](const source* code) { return code->is_same_text(needed); }))
    return;
  chosen_.push_back(&needed);
  for (const auto& [spelling, path] : needed.included_files) {
    if (const source* included = embedded_file(path, needed)) add(*included);
  }
  // A file's templates may be specialised, and its functions overloaded, by whatever else the unit sees.
  const char* unit = needed.is_file() ? unit_ : needed.unit;
  for (const std::string& word : needed.names().mentions) {
    add_word(word, unit, needed.is_block(), needed.is_block() && !needed.names().locals.contains(word));
  }
  add_unnamed_effects(unit);
}

void source_selection::add_unnamed_effects(const char* unit) {
  for (const source* code : seen(unit)) {
    if (code->names().has_unnamed_effects) add(*code);
  }
}

void source_selection::add_word(const std::string& word, const char* unit, bool from_macro, bool may_guess) {
  // Nothing calls a kernel, so a word that matches one is some other thing.
  const auto is_it = [&](const declaration& each) { return each.name == word && !each.is_kernel; };
  source_list known = seen(unit);
  // A block never comes before a file, so it can matter to one only if that leaves the word undefined.
  std::erase_if(known, [&](const source* code) { return code->is_block() && !from_macro; });
  std::copy_if(chosen_.begin(), chosen_.end(), std::back_inserter(known),
               [](const source* code) { return code->is_file(); });
  known = declaring(known, is_it);
  for (const source* code : known) add(*code);
  if (!declaring(known, [&](const declaration& each) { return each.is_definition && is_it(each); }).empty())
    return;
  if (known.empty() && !may_guess) return;
  for (const source* code : defined_elsewhere(unit, may_guess, !known.empty(), is_it)) add(*code);
}

const source_list& source_selection::seen(const char* unit) {
  const auto known = seen_.find(unit);
  return known != seen_.end() ? known->second : seen_[unit] = seen_by(unit);
}

std::vector<std::string> source_selection::unit_macros() const {
  const source* summary = summary_of(unit_);
  return summary ? summary->definitions : std::vector<std::string>();
}

source_list source_selection::files() const {
  // In the unit's own order, where that is known.
  source_list files = seen_by(unit_);
  const auto is_chosen = [&](const source* file) {
    return std::any_of(chosen_.begin(), chosen_.end(),
                       [&](const source* code) { return code->is_same_text(*file); });
  };
  std::erase_if(files, [&](const source* code) { return !code->is_file() || !is_chosen(code); });
  for (const source* code : chosen_) {
    const auto is_same = [&](const source* file) { return file->is_same_text(*code); };
    if (code->is_file() && std::none_of(files.begin(), files.end(), is_same)) files.push_back(code);
  }
  return files;
}

source_list source_selection::blocks() const {
  // Unit by unit, each in the order of its file.
  source_list blocks;
  std::vector<const char*> units;
  for (const source* first : chosen_) {
    if (first->is_file() || std::count(units.begin(), units.end(), first->unit) > 0) continue;
    units.push_back(first->unit);
    for (const auto& entry : registry()) {
      const auto is_same = [&](const source* code) { return code->is_same_text(entry.second); };
      if (entry.second.unit == first->unit && std::any_of(chosen_.begin(), chosen_.end(), is_same) &&
          std::none_of(blocks.begin(), blocks.end(), is_same)) {
        blocks.push_back(&entry.second);
      }
    }
  }
  return blocks;
}

}  // namespace jit

source_registration::source_registration(const device_text& text) {
  const library_lock lock;
  static constinit int registered = 0;
  if (text.unit_name) jit::unit_names()[text.unit] = text.unit_name;
  jit::registry().try_emplace(number_ = ++registered, text);
}

source_registration::~source_registration() {
  const library_lock lock;
  jit::unit_names().erase(jit::registry().at(number_).unit);
  jit::registry().erase(number_);
}

}  // namespace cupric::detail
