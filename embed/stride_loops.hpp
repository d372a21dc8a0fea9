// Finds the grid-stride loops that the CPU may take a step at a time. cpu_language/stride_loop.hpp says why.
//
// The kernel is then called again for each step. So the loop must end it, all before the loop must only
// compute numbers and pointers from the arguments, and the body must not leave the loop early.
#pragma once

#include <map>

#include "jit/reading/words.hpp"

namespace cupric::detail::embed {

/// What a unit's code can name. Every branch of an `#if` counts.
struct unit_names {
  /// The text must outlive it.
  void add(std::string_view text);

  /// What follows each `#define`.
  std::multimap<std::string_view, jit::reading::words> macros;
  jit::name_set variables;
};

struct stride_loop {
  /// As in `for (start; counter < bound; counter += stride)`.
  std::string start, counter, bound, stride;
  /// The source up to the body, which may be a macro.
  jit::reading::word_span header;
  jit::reading::word_span body;
  /// The statement that ends the body of a `while`. Otherwise empty.
  jit::reading::word_span increment;
};

/// Of the kernels that are outside any macro's arguments.
std::vector<stride_loop> find_stride_loops(jit::reading::word_span code, const unit_names& unit);

}  // namespace cupric::detail::embed
