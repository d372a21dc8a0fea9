// From a snapshot to a toolkit and a target for each card, or to a diagnosis of why there is none.
// Nothing here looks at the machine.
#pragma once

#include "toolkit/choose/releases.hpp"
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
  /// One for each toolkit of the snapshot, in its order.
  std::vector<verdict> verdicts;
  std::optional<std::size_t> winner;
};

/// Whether one toolkit, which need not be installed, can work on the snapshot's machine.
verdict check_toolkit(const snapshot& found, const found_toolkit& kit);
choice choose(const snapshot& found);

std::string describe(const card& gpu);
std::string describe(const toolkit_pin& pin);

struct diagnosis {
  std::string cause;
  std::string cure;
  /// The version to install, if that would fix it.
  std::optional<version_pattern> install = {};
  /// The fewest components that would do, which is all that `CUPRIC_INSTALL=auto` fetches. Empty for the
  /// compiler alone.
  strings components = {};

  std::string line() const { return cause + "; " + cure; }
};

/// The newest toolkit that NVIDIA's wheels offer for as many cards as possible, ignoring the pin.
std::optional<version_pattern> newest_suitable(const snapshot& found);

/// Why the card at `index`, or without one the machine, has no toolkit. The cure includes `wanted`.
diagnosis explain_no_toolkit(const snapshot& found, const choice& chosen, std::optional<std::size_t> index,
                             const library_kind* wanted = nullptr);

diagnosis explain_missing_library(const snapshot& found, const found_toolkit& kit,
                                  const library_kind& missing);
diagnosis explain_missing_device_runtime(const snapshot& found, const found_toolkit& kit);

/// For a toolkit with a library that does not load or work.
std::string cure_for_broken(const found_toolkit& kit);

/// A complete toolkit of that version, for checking one that is not installed.
found_toolkit hypothetical_toolkit(const version_pattern& version);

}  // namespace cupric::detail::toolkit
