// The registry of users' device code. Call these under the library lock.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cupric/detail/device_source.hpp"
#include "jit/outline.hpp"

namespace cupric::detail::jit {

/// A macro's block, an embedded file or a unit's summary. It owns its text, since a plugin may be unloaded.
struct source {
  explicit source(const device_text& given);
  source(const source&) = delete;
  source& operator=(const source&) = delete;

  bool is_file() const { return line == whole_file; }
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
  int line;
  bool asserts;
  const char* unit;
  std::vector<std::string> definitions;
  std::vector<std::pair<std::string, std::string>> included_files;

 private:
  mutable std::optional<outline> names_;
  mutable const void* binary_ = nullptr;
};

/// The sources that some code needs, in an order in which they compile.
class source_selection {
 public:
  /// For code in that translation unit.
  explicit source_selection(const char* unit, const char* unit_name = nullptr);

  /// Adds what defines a function or variable, such as `ns::f<T>`. False if nothing does.
  bool add_definition(std::string_view name);
  /// Adds what defines the words of some text, as far as anything does.
  void add_mentions(std::string_view text);

  std::vector<const source*> files() const;
  std::vector<const source*> blocks() const;
  /// The macros that the unit defines before it includes a file, as `NAME value`.
  std::vector<std::string> unit_macros() const;
  /// The definition that `add_definition` found.
  const declaration* definition() const { return definition_; }

 private:
  void add(const source& needed);
  void add_word(const std::string& word, const char* unit, bool from_macro, bool may_guess);
  void add_unnamed_effects(const char* unit);
  const std::vector<const source*>& seen(const char* unit);

  const char* unit_;
  std::map<const char*, std::vector<const source*>> seen_;
  std::vector<const source*> chosen_;
  const declaration* definition_ = nullptr;
};

/// The embedded file at a path, as it was embedded beside `includer`.
const source* embedded_file(const std::string& path, const source& includer);

}  // namespace cupric::detail::jit
