// All the device code that the host compiler saw in one translation unit.
#pragma once

#include <optional>

#include "jit/user_code/sources.hpp"

namespace cupric::detail::jit {

class translation_unit {
 public:
  /// A block, a lambda, an included file, or else a `#define` or `#undef` of the unit's own.
  struct piece {
    const source* code;
    std::string directive = {};
  };

  /// The one that `this_unit` is in.
  explicit translation_unit(const char* unit);

  /// The unit whose code for a function or variable runs on the CPU: the one that names it, or else where the
  /// linker found it. Nothing if no device code can define it.
  static std::optional<translation_unit> defining(const device_name& name);
  /// Those that define what this one only declares, and so on.
  std::vector<translation_unit> linked_units() const;

  /// The lambda must outlive this.
  void add_lambda(const source& lambda);
  /// Where nobody knows which files the unit includes, adds those that declare a word of the text.
  void guess_files(const outline& text);
  /// Adds those that were found for another use of the same unit.
  void add_files_of(const translation_unit& same);

  /// In the order in which the host compiler read them.
  std::vector<piece> pieces() const;
  /// The code of the pieces, and the files that they include.
  source_list sources() const;
  /// The `-D` flags, as `NAME value`.
  std::vector<std::string> flags() const;

  /// Positive, and the same wherever the unit is reached from.
  int number() const;
  const void* binary() const { return binary_; }

 private:
  translation_unit(const char* unit, const source* summary);
  /// A unit that has the source, or else this one with it added.
  translation_unit holding(const source& code) const;
  void add_file(const source& file);

  const char* unit_;
  const source* summary_;
  const void* binary_;
  /// Those that no summary lists. They come first.
  source_list files_;
  /// With the lambdas.
  source_list blocks_;
};

/// The definition of a name such as `ns::f`, if the source's outline has it.
const declaration* definition_in(const source& code, std::string_view qualified_name);

}  // namespace cupric::detail::jit
