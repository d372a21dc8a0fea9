#include "jit/sources.hpp"

#include <algorithm>

#include "base/host.hpp"
#include "base/lock.hpp"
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

/// Where a translation unit would find a definition: in its own blocks, then in files, and then, if the
/// linker could supply it, in another unit's blocks.
template <class Wanted>
source_list find_definitions(const void* unit, bool may_link, Wanted wanted) {
  const void* binary = os::binary_holding(unit);
  const auto defines = [&](const source& code) {
    return find_declaration(
               code, [&](const declaration& each) { return each.is_definition && wanted(each); }) != nullptr;
  };
  source_list found = nearest(
      binary, [&](const source& code) { return !code.is_file() && code.unit == unit && defines(code); });
  if (found.empty())
    found = nearest(binary, [&](const source& code) { return code.is_file() && defines(code); });
  if (found.empty() && may_link) {
    found = nearest(binary, [&](const source& code) {
      return find_declaration(code, [&](const declaration& each) {
        return each.is_definition && !each.is_internal && wanted(each);
      });
    });
  }
  return found;
}

}  // namespace

source::source(const device_text& given)
    : text(given.text), file(given.file), line(given.line), asserts(given.asserts), unit(given.unit) {
  for (const char* const* each = given.definitions; each && *each; ++each) definitions.emplace_back(*each);
  for (const char* const* each = given.includes; each && *each; each += 2)
    included_files.emplace(each[0], each[1]);
}

const outline& source::names() const { return names_ ? *names_ : names_.emplace(outline_of(text)); }

const void* source::binary() const { return binary_ ? binary_ : binary_ = os::binary_holding(unit); }

const source* embedded_file(const std::string& path, const source& includer) {
  for (const auto& [number, code] : registry()) {
    if (code.is_file() && code.unit == includer.unit && code.file == path) return &code;
  }
  return nullptr;
}

bool source_selection::add_definition(std::string_view name) {
  const auto is_it = [&](const declaration& each) {
    return each.scope + each.name == without_arguments(name);
  };
  source_list found = find_definitions(unit_, true, is_it);
  if (!found.empty())
    definition_ =
        find_declaration(*found[0], [&](const auto& each) { return each.is_definition && is_it(each); });
  if (found.empty()) {
    // A macro in a file may have written it, under a name that is mentioned or pasted together.
    const std::string_view qualified = without_arguments(name),
                           word = qualified.substr(qualified.rfind(':') + 1);
    const void* binary = os::binary_holding(unit_);
    found = nearest(
        binary, [&](const source& code) { return code.is_file() && code.names().mentions.contains(word); });
    if (found.empty()) {
      found = nearest(binary, [&](const source& code) {
        return code.is_file() && code.text.find("##") != std::string::npos;
      });
    }
  }
  for (const source* code : found) add(*code);
  add_mentions(name.substr(without_arguments(name).size()));
  return !found.empty();
}

void source_selection::add_mentions(std::string_view text) {
  for (const std::string& word : outline_of(text).mentions) add_word(word, nullptr);
}

void source_selection::add(const source& needed) {
  if (std::any_of(chosen_.begin(), chosen_.end(),
                  [&](const source* code) { return code->is_same_text(needed); }))
    return;
  chosen_.push_back(&needed);
  if (needed.is_file()) {
    for (const auto& [spelling, path] : needed.included_files) {
      if (const source* included = embedded_file(path, needed)) add(*included);
    }
    for (const declaration& each : needed.names().declarations) {
      if (!each.is_definition) add_word(each.name, &needed);
    }
    return;
  }
  for (const std::string& word : needed.names().mentions) add_word(word, &needed);
  for (const auto& [number, code] : registry()) {
    if (!code.is_file() && code.unit == needed.unit && code.names().has_unnamed_effects) add(code);
  }
}

void source_selection::add_word(const std::string& word, const source* user) {
  const void* unit = user ? user->unit : unit_;
  // Nothing calls a kernel, so a word that matches one is some other thing.
  const auto is_it = [&](const declaration& each) { return each.name == word && !each.is_kernel; };
  source_list declaring;
  for (const auto& [number, code] : registry()) {
    const bool is_seen =
        code.is_file() ? std::count(chosen_.begin(), chosen_.end(), &code) > 0 : code.unit == unit;
    if (is_seen && find_declaration(code, is_it)) declaring.push_back(&code);
  }
  for (const source* code : declaring) add(*code);
  const auto defines = [&](const source* code) {
    return find_declaration(
               *code, [&](const declaration& each) { return is_it(each) && each.is_definition; }) != nullptr;
  };
  if (std::any_of(declaring.begin(), declaring.end(), defines)) return;
  for (const source* code : find_definitions(unit, !declaring.empty(), is_it)) add(*code);
}

source_list source_selection::files() const {
  source_list files;
  std::copy_if(chosen_.begin(), chosen_.end(), std::back_inserter(files),
               [](const source* code) { return code->is_file(); });
  return files;
}

source_list source_selection::blocks() const {
  // Unit by unit, each in the order of its file.
  source_list blocks;
  std::vector<const void*> units;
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
  jit::registry().try_emplace(number_ = ++registered, text);
}

source_registration::~source_registration() {
  const library_lock lock;
  jit::registry().erase(number_);
}

}  // namespace cupric::detail
