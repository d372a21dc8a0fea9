// How a program hands the library the text of its device code, and names things in it.
#pragma once

#include <cstddef>
#include <typeinfo>

#include "cupric/detail/api.hpp"

namespace cupric::detail {

/// Names the translation unit. Its address stands for it too, and tells which program or plugin it is in.
[[maybe_unused]] static const char this_unit[] = __BASE_FILE__;

/// For one block on the CPU, and the most that any card has.
inline constexpr int max_shared_bytes = 227 << 10;

/// A guarded file is one that the named files include only behind a test for CUDA, so it may be host code.
inline constexpr int whole_file = 0, unit_summary = -1, guarded_file = -2;
/// For a file that `cupric-embed --compile` has adapted: the text has the line of each `#if` at which the
/// unit took the GPU's branch, and then the branch.
inline constexpr int branch_list = -3;

/// A macro's argument, a whole file, or a summary of a translation unit.
struct device_text {
  const char* text = nullptr;
  const char* file = nullptr;
  /// Or `whole_file`, `guarded_file`, `unit_summary` or `branch_list`.
  int line = 0;
  bool asserts = true;
  const char* unit = nullptr;
  /// For a macro: the unit's name, which `this_unit` has wrong in a precompiled header.
  const char* unit_name = nullptr;
  /// For a file or a summary: the `-D` flags that it uses, as `NAME value`. Each of these lists ends with
  /// null.
  const char* const* definitions = nullptr;
  /// For a file: the `"name"` in each `#include`, and then the `file` that it means. For a summary: the line
  /// and the text of each directive that the unit passes. An `#include` there has the file's signature and,
  /// on another line, its path. That file's directives follow, and then `#end`.
  const char* const* includes = nullptr;
  /// For a macro: it grows along the unit.
  int counter = 0;
};

#ifdef NDEBUG
#define CUPRIC_ASSERTS false
#else
#define CUPRIC_ASSERTS true
#endif
#define CUPRIC_TEXT_HERE(text)                                                                              \
  ::cupric::detail::device_text {                                                                           \
    text, __FILE__, __LINE__, CUPRIC_ASSERTS, ::cupric::detail::this_unit, __BASE_FILE__, nullptr, nullptr, \
        __COUNTER__                                                                                         \
  }

class CUPRIC_API source_registration {
 public:
  explicit source_registration(const device_text& text);
  ~source_registration();
  source_registration(const source_registration&) = delete;
  source_registration& operator=(const source_registration&) = delete;

 private:
  int number_;
};

/// The compiler of that unit assumes strict aliasing, perhaps even of CUDA's vector types.
CUPRIC_API void note_strict_aliasing(const char* unit, bool applies_to_vectors);

/// Its mangled name holds the name of a function or variable, with any template arguments.
template <auto Address>
struct name_tag {};

/// A function or variable of device code.
struct device_name {
  /// Of `name_tag<&it>`.
  const std::type_info* tag = nullptr;
  const char* unit = nullptr;
};

}  // namespace cupric::detail
