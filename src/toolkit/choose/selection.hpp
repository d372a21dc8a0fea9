// A choice that has been confirmed by loading the winner.
#pragma once

#include "base/os/shared_library.hpp"
#include "toolkit/choose/choice.hpp"
#include "toolkit/discover/driver.hpp"

namespace cupric::detail::toolkit {

struct selection {
  snapshot found;
  choice chosen;
  /// The winner's, loaded.
  os::shared_library nvrtc;

  /// Null if no toolkit works.
  const found_toolkit* winner() const { return chosen.winner ? &found.toolkits[*chosen.winner] : nullptr; }
  /// Empty if the winner does not serve that card.
  std::string target(std::size_t card_index) const {
    return chosen.winner ? chosen.verdicts[*chosen.winner].targets.at(card_index) : "";
  }
  diagnosis diagnose(std::optional<std::size_t> card_index = {}, const library_kind* wanted = nullptr) const {
    return explain_no_toolkit(found, chosen, card_index, wanted);
  }
};

/// Adds this machine's driver version and cards to a snapshot.
snapshot with_driver(snapshot found);
inline snapshot discover_all() { return with_driver(discover(this_machine())); }

/// Chooses and loads, and chooses again whenever a winner's NVRTC turns out broken or lacks a card.
selection select(snapshot found);

/// Loads a library of `kit` after its dependencies. Throws `toolkit_error` if one is missing or broken.
os::shared_library load_library(const snapshot& found, const found_toolkit& kit, const library_kind& kind);

/// The library itself or else its first dependency that `kit` lacks, or null.
const library_kind* first_missing(const found_toolkit& kit, const library_kind& kind);

}  // namespace cupric::detail::toolkit
