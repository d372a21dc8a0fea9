// The registry of users' device code, and the part of it that the host compiler saw in one translation unit.
//
// A block is the text of one `CUPRIC_DEVICE_CODE`. A summary is a unit's directives, which `cupric-embed`
// copies into the program so that the host's preprocessor decides which of them count. `pieces` merges the
// two by line number.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cupric/detail/device_source.hpp"
#include "jit/user_code/scanner.hpp"

namespace cupric::detail::jit {

/// A macro's text, an embedded file or a unit's summary. It owns its text, since a plugin may be unloaded.
struct source {
  explicit source(const device_text& given);
  source(const source&) = delete;
  source& operator=(const source&) = delete;

  bool is_file() const { return line == whole_file || line == guarded_file; }
  bool is_block() const { return line > whole_file; }
  /// Built on first use, so that registering costs a program's start almost nothing.
  const symbol_index& symbols() const;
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
  mutable std::optional<symbol_index> symbols_;
  mutable const void* binary_ = nullptr;
};

using source_list = std::vector<const source*>;

bool has_text_of(const source_list& sources, const source& code);

/// The embedded file at a path, as it was embedded beside `includer`.
const source* embedded_file(const std::string& path, const source& includer);

/// Records the unit's name as its macros give it, which `this_unit` has wrong in a precompiled header.
void name_unit(const char* unit, const char* name);

class translation_unit {
 public:
  /// A block, a lambda, an included file, or else a `#define` or `#undef` of the unit's own.
  struct piece {
    const source* code;
    std::string directive = {};
  };

  /// `unit` is the unit's `this_unit`.
  explicit translation_unit(const char* unit);

  /// The unit whose code for a function or variable runs on the CPU: the one that names it, or else where the
  /// linker found it. Unset if no device code can define it.
  static std::optional<translation_unit> defining(const device_name& name);
  /// The units that define what this one only declares, transitively.
  std::vector<translation_unit> linked_units() const;

  /// The lambda must outlive this.
  void add_lambda(const source& lambda);
  /// For a unit without a summary: adds the embedded files that declare an identifier of the text.
  void guess_files(const symbol_index& text);
  /// Adds the files that were guessed for another use of the same unit.
  void add_files_of(const translation_unit& same);

  /// In the order in which the host compiler read them.
  std::vector<piece> pieces() const;
  /// The code of the pieces, and the files that they include.
  source_list sources() const;
  /// The `-D` flags, as `NAME value`.
  std::vector<std::string> flags() const {
    return summary_ ? summary_->definitions : std::vector<std::string>();
  }

  /// By line, the branches of an embedded file's conditionals that the host's compiler was made to take. None
  /// unless every unit known to include the file took them, since units share inline functions.
  std::map<int, int> chosen_branches(const source& file) const;

  /// Positive, and the same wherever the unit is reached from.
  int number() const;
  const void* binary() const { return binary_; }

 private:
  translation_unit(const char* unit, const source* summary);
  /// A unit that has the source, or else this one with it added.
  translation_unit unit_containing(const source& code) const;
  void add_file(const source& file);

  const char* unit_;
  const source* summary_;
  const void* binary_;
  /// Files that no summary lists. They come first.
  source_list files_;
  /// Includes the lambdas.
  source_list blocks_;
};

/// The definition of a name such as `ns::f`, if the source's symbol index has it.
const declaration* definition_in(const source& code, std::string_view qualified_name);

}  // namespace cupric::detail::jit
