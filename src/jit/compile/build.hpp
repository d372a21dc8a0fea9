// From source text to machine code, through the disk cache.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::jit {

struct binary {
  struct variable {
    std::string symbol;
    bool is_constant;
    /// Each translation unit has its own.
    bool is_internal = false;
  };

  std::string image;
  /// The entry's.
  std::string symbol;
  /// Those that its code refers to, and the entry if it is one.
  std::vector<variable> variables;
};

binary build(const toolkit::compiler& compiler, const program& code);
/// Compiles side by side those that the cache lacks.
std::vector<binary> build_together(const toolkit::compiler& compiler, std::span<const program> programs);

/// For a card of this machine. Only a kernel that was not shipped with the program needs a toolkit.
binary build_for_card(int index, const program& code);
std::vector<binary> build_together_for_card(int index, std::span<const program> programs);

/// The compiler for the card that `CUPRIC_VERIFY` names, or null without it.
const toolkit::compiler* verifying_compiler();
/// Whether this run keeps each kernel that it needs for a shipped cache.
bool collects_for_shipping();

}  // namespace cupric::detail::jit
