// From a snapshot to a toolkit and a target for each card. Nothing here looks at the machine.
#pragma once

#include "toolkit/discover/discovery.hpp"

namespace cupric::detail::toolkit {

/// One condition that a toolkit meets or fails.
struct constraint {
  bool met = false;
  std::string text;
  /// The facts that it follows from.
  strings because = {};
};

struct verdict {
  std::vector<constraint> constraints;
  /// For each card: `sm_90`, `compute_90`, or nothing if the toolkit cannot serve it.
  strings targets;
  /// It meets every constraint, or fails only some of several cards.
  bool usable = false;
  /// Why it won or lost.
  std::string reason;
};

struct choice {
  /// One for each toolkit of the snapshot.
  std::vector<verdict> verdicts;
  std::optional<std::size_t> winner;
};

/// Whether one toolkit, which need not be installed, can work on the snapshot's machine.
verdict judge(const snapshot& found, const found_toolkit& kit);
choice choose(const snapshot& found);

std::string describe(const card& gpu);
std::string describe(const toolkit_pin& pin);

}  // namespace cupric::detail::toolkit
