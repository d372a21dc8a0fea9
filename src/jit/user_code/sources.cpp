#include "jit/user_code/sources.hpp"

#include <algorithm>
#include <map>

#include "base/lock.hpp"
#include "base/os/host.hpp"
#include "base/process_state.hpp"
#include "base/text.hpp"

namespace cupric::detail {
namespace jit {
namespace {

struct registered_code {
  /// By number, which is the order of registration.
  std::map<int, source> sources;
  std::map<const char*, std::string> unit_names;
};

std::map<int, source>& registry() { return process_state<registered_code>().sources; }
std::map<const char*, std::string>& unit_names() { return process_state<registered_code>().unit_names; }

}  // namespace

source::source(const device_text& given)
    : text(given.text),
      file(given.file),
      line(given.line),
      counter(given.counter),
      asserts(given.asserts),
      unit(given.unit) {
  for (const char* const* each = given.definitions; each && *each; ++each) definitions.emplace_back(*each);
  for (const char* const* each = given.includes; each && *each; each += 2)
    includes.emplace_back(each[0], each[1]);
}

const outline& source::names() const { return names_ ? *names_ : names_.emplace(outline_of(text)); }

const void* source::binary() const { return binary_ ? binary_ : binary_ = os::binary_holding(unit); }

source_list all_sources(const void* nearest_binary) {
  source_list all;
  for (const auto& [number, code] : registry()) all.push_back(&code);
  std::stable_partition(all.begin(), all.end(),
                        [&](const source* code) { return code->binary() == nearest_binary; });
  return all;
}

const source* embedded_file(const std::string& path, const source& includer) {
  for (const auto& [number, code] : registry()) {
    if (code.is_file() && code.unit == includer.unit && code.file == path) return &code;
  }
  return nullptr;
}

void name_unit(const char* unit, const char* name) { unit_names()[unit] = name; }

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
    // Each call of cupric_device_code writes a summary, with the macros that its own files use.
    if (!found || code.includes.size() > found->includes.size()) found = &code;
  }
  return found;
}

}  // namespace jit

source_registration::source_registration(const device_text& text) {
  const user_code_lock lock;
  static constinit int registered = 0;
  if (text.unit_name) jit::name_unit(text.unit, text.unit_name);
  jit::registry().try_emplace(number_ = ++registered, text);
}

source_registration::~source_registration() {
  const user_code_lock lock;
  jit::unit_names().erase(jit::registry().at(number_).unit);
  jit::registry().erase(number_);
}

}  // namespace cupric::detail
