// A choice that has been confirmed by loading the winner.
#pragma once

#include "base/os/shared_library.hpp"
#include "toolkit/choose/diagnosis.hpp"
#include "toolkit/discover/driver.hpp"

namespace cupric::detail::toolkit {

struct selection {
  snapshot found;
  choice chosen;
  /// The winner's.
  os::shared_library nvrtc;

  /// Null if no toolkit works.
  const found_toolkit* winner() const;
  /// Empty if the winner does not serve that card.
  std::string target(std::size_t card_index) const;
};

/// Completes a snapshot with what the driver said.
snapshot with_driver(snapshot found, const loaded_driver& started);

/// Chooses and loads, and chooses again whenever a winner's NVRTC turns out other than its files promised.
selection select(snapshot found);

/// Loads a library of `kit` after those that it needs. Throws `toolkit_error` if one is missing or broken.
os::shared_library load_library(const snapshot& found, const found_toolkit& kit, const library_kind& kind);

/// The first that `kit` lacks of a library and all that it needs, or null.
const library_kind* first_missing(const found_toolkit& kit, const library_kind& kind);

}  // namespace cupric::detail::toolkit
