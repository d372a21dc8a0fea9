// Preprocesses device code as the host's compiler and NVRTC do, and notes where the two see different things.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "jit/reading/words.hpp"

namespace cupric::detail::jit::reading {

struct source_text {
  /// They must outlive what is read from them.
  std::string_view text, file;
  /// Set for a macro's argument, all of which is on that line.
  int line = 0;
};

/// For the `#if` at each place, the branch that the host's compiler was made to take. The first is 0.
using chosen_branches = std::map<place, int>;

struct reading_input {
  /// As `NAME value`. Of those that begin with two underscores, NVRTC gets only the platform's.
  std::vector<std::string> flags;
  std::vector<source_text> texts;
  /// The file that an `#include`'s `"name"` or `<name>` means, unless it is a system's or a toolkit's.
  std::function<std::optional<source_text>(std::string_view includer, std::string_view name)> find_file;
  chosen_branches chosen;
};

/// A conditional, or a use of a macro, that gives the compilers different code.
struct difference {
  /// Of the `#if` or the `#define`.
  place where;
  /// Empty for a conditional.
  std::string_view macro;
  words on_cpu, on_gpu;
  /// Where `on_cpu` starts in the CPU's code.
  std::size_t position = 0;
  /// The CPU's code is also that of some GPU that cupric supports, or of one too old for that.
  bool is_for_supported_gpu = false, is_for_obsolete_gpu = false;

  // For a conditional.
  int gpu_branch = 0;
  bool tests_architecture = false, gpu_includes = false, gpu_defines = false;
};

struct read_code {
  /// `architecture` is the GPU's `__CUDA_ARCH__`.
  read_code(const reading_input& input, int architecture);
  read_code(const read_code&) = delete;
  read_code& operator=(const read_code&) = delete;

  words on_cpu;
  std::vector<difference> differences;
  /// Text that some of the words point into.
  std::deque<std::string> storage;
};

/// The GPU whose reading the CPU should match.
inline constexpr int reference_architecture = 900;

/// A macro such as `__linux__`, which describes the host to both compilers.
bool is_platform_macro(std::string_view name);

/// The positions of the directives of the conditional at `start`, with its `#endif` or the end as the last.
std::vector<std::size_t> branches_of(word_span code, std::size_t start);

}  // namespace cupric::detail::jit::reading
