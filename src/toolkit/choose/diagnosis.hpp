// What to tell a user when the choice leaves a card or a library unserved. Pure, like the choice.
#pragma once

#include "toolkit/choose/choice.hpp"
#include "toolkit/discover/components.hpp"

namespace cupric::detail::toolkit {

struct diagnosis {
  std::string cause;
  std::string cure;
  /// The install that is the cure, if one is.
  std::optional<version_pattern> install = {};
  /// The least that would do, which is all that `CUPRIC_INSTALL=auto` fetches. Empty for the compiler alone.
  strings parts = {};

  std::string line() const { return cause + "; " + cure; }
};

/// The newest toolkit that NVIDIA's wheels offer for as many of the cards as can be served, pin aside.
std::optional<version_pattern> newest_suitable(const snapshot& found);

/// Why the card at `index`, or without one the machine, has no toolkit. The cure includes `wanted`.
diagnosis explain_no_toolkit(const snapshot& found, const choice& chosen, std::optional<std::size_t> index,
                             const library_kind* wanted = nullptr);

diagnosis explain_missing_library(const snapshot& found, const found_toolkit& kit,
                                  const library_kind& missing);

/// For a toolkit with a library that does not load or work.
std::string cure_for_broken(const found_toolkit& kit);

/// A complete toolkit of that version, for judging one that is not installed.
found_toolkit imagined_toolkit(const version_pattern& version);

}  // namespace cupric::detail::toolkit
