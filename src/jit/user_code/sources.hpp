// The registry of users' device code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cupric/detail/device_source.hpp"
#include "jit/user_code/symbol_index.hpp"

namespace cupric::detail::jit {

/// A macro's text, an embedded file or a unit's summary. It owns its text, since a plugin may be unloaded.
struct source {
  explicit source(const device_text& given);
  source(const source&) = delete;
  source& operator=(const source&) = delete;

  bool is_file() const { return line == whole_file || line == guarded_file; }
  bool is_block() const { return line > whole_file; }
  /// Worked out on first use, so that registering costs a program's start almost nothing.
  const outline& names() const;
  /// The program or plugin that it is part of.
  const void* binary() const;
  /// A header's block is registered by every unit that includes it.
  bool is_same_text(const source& other) const {
    return line == other.line && text == other.text && (file == other.file || !is_file());
  }

  std::string text, file;
  int line, counter;
  bool asserts;
  const char* unit;
  std::vector<std::string> definitions;
  /// As in `device_text`.
  std::vector<std::pair<std::string, std::string>> includes;

 private:
  mutable std::optional<outline> names_;
  mutable const void* binary_ = nullptr;
};

using source_list = std::vector<const source*>;

/// In the order of registration, with those of one program or plugin first.
source_list all_sources(const void* nearest_binary);

/// The embedded file at a path, as it was embedded beside `includer`.
const source* embedded_file(const std::string& path, const source& includer);

/// The unit's name as its macros give it, which `this_unit` has wrong in a precompiled header.
void name_unit(const char* unit, const char* name);
/// What the build noted of a translation unit, or null if it was not shown that unit.
const source* summary_of(const char* unit);

}  // namespace cupric::detail::jit
