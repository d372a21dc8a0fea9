#include "toolkit/choose/choice.hpp"

#include <array>

#include "base/text.hpp"

namespace cupric::detail::toolkit {
namespace {

bool is_tegra(compute_capability capability) {
  const architecture* row = find_architecture(capability);
  return row != nullptr && row->tegra;
}

constraint driver_constraint(release driver, release version) {
  const bool met = version.major <= driver.major;
  return {met,
          concat("the driver ", met ? "runs" : "is too old for", " CUDA ", version.major, ".x"),
          {concat("CUDA ", version.major, ".x needs driver ", driver_branch({version.major, 0}), " or newer"),
           concat("this driver is for CUDA ", driver)}};
}

// Sets `target` if the constraint is met.
constraint card_constraint(const snapshot& found, const found_toolkit& kit, const card& gpu,
                           std::string& target) {
  const compute_capability wanted = gpu.capability;
  const architecture* row = find_architecture(wanted);
  const std::vector<compute_capability> known = kit.capabilities.value_or(capabilities_of(kit.version));
  const bool presumed = !kit.capabilities && kit.version > newest_known && row == nullptr &&
                        wanted > architectures().front().capability;
  if (contains(known, wanted) || presumed) {
    target = target_name("sm", wanted);
    return {true, concat("it compiles for ", describe(gpu), " as ", target)};
  }

  std::optional<compute_capability> nearest;
  for (const compute_capability other : known) {
    if (other < wanted && !is_tegra(other)) nearest = std::max(other, nearest.value_or(other));
  }
  constraint unmet{false, concat("it cannot compile for ", describe(gpu))};
  if (!known.empty()) {
    const auto [lowest, highest] = std::minmax_element(known.begin(), known.end());
    unmet.because.push_back(
        concat("CUDA ", kit.version, " knows capabilities ", dotted(*lowest), " to ", dotted(*highest)));
  }
  if (row && row->last && kit.version > *row->last) {
    unmet.because.push_back(
        concat("the last toolkit for capability ", dotted(wanted), " was CUDA ", *row->last));
    return unmet;
  }
  if (row && kit.version < row->first) {
    unmet.because.push_back(
        concat("the first toolkit for capability ", dotted(wanted), " is CUDA ", row->first));
  }
  if (!nearest || found.exact_targets) return unmet;

  // Machine code runs on later chips of its own major; anything else needs the driver to finish PTX.
  if (nearest->major == wanted.major && !is_tegra(wanted) && !found.jetson) {
    target = target_name("sm", *nearest);
    return {true, concat("its machine code for ", target, " runs on ", describe(gpu)), unmet.because};
  }
  if (found.driver_version && *found.driver_version < kit.version) {
    unmet.because.push_back(concat("the driver, for CUDA ", *found.driver_version, ", cannot read its PTX"));
    return unmet;
  }
  target = target_name("compute", *nearest);
  return {true, concat("the driver finishes its PTX, ", target, ", for ", describe(gpu)), unmet.because};
}

// Compared in order. Each has the reason why a toolkit loses on it.
using merits = std::array<int, 6>;
constexpr std::array<std::string_view, 6> shortfalls{"serves fewer of the cards than",
                                                     "needs PTX for more of the cards than",
                                                     "was not named by a variable, unlike",
                                                     "is older than",
                                                     "has fewer libraries than",
                                                     "was found after"};

merits merits_of(const found_toolkit& kit, const verdict& judged, std::size_t index) {
  int served = 0, native = 0;
  for (const std::string& target : judged.targets) {
    served += !target.empty();
    native += target.starts_with("sm_");
  }
  return {served,
          native,
          kit.named,
          1000 * kit.version.major + kit.version.minor,
          static_cast<int>(kit.libraries.size()),
          -static_cast<int>(index)};
}

// This is what makes `cupric toolkit install` a cure for a named toolkit that lacks a library.
bool completes(const found_toolkit& stored, const found_toolkit& other) {
  const auto has = [&](const auto& library) { return stored.libraries.contains(library.first); };
  return stored.in_store && stored.version == other.version &&
         stored.libraries.size() > other.libraries.size() &&
         std::all_of(other.libraries.begin(), other.libraries.end(), has);
}

std::string winning_reason(const snapshot& found, const found_toolkit& kit, std::size_t rivals) {
  if (found.pin) return concat("it is pinned by ", describe(*found.pin));
  if (kit.named && !kit.in_store) return concat(kit.source, " names it");
  return rivals == 0 ? "it is the only toolkit that works here" : "it is the newest of those that suit best";
}

}  // namespace

std::string describe(const card& gpu) {
  const std::string capability = concat("capability ", dotted(gpu.capability));
  return gpu.name.empty() ? capability : concat(gpu.name, " (", capability, ')');
}

std::string describe(const toolkit_pin& pin) {
  return concat(pin.from_variable ? "CUPRIC_TOOLKIT=" : "`cupric toolkit use ", as_typed(pin.text),
                pin.from_variable ? "" : "`");
}

verdict judge(const snapshot& found, const found_toolkit& kit) {
  verdict result;
  auto& constraints = result.constraints;
  if (const auto& pin = found.pin) {
    const bool met = pin->version ? pin->version->matches(kit.version) : contains(pin->roots, kit.root);
    constraints.push_back({met, concat("it is ", met ? "" : "not ", "the one pinned by ", describe(*pin))});
  }
  const bool supported = kit.version >= oldest_supported;
  constraints.push_back(
      {supported, concat("cupric ", supported ? "takes" : "needs", " CUDA ", oldest_supported, " or newer")});
  if (!kit.defect.empty()) constraints.push_back({false, kit.defect});
  if (found.driver_version && supported)
    constraints.push_back(driver_constraint(*found.driver_version, kit.version));
  result.usable =
      std::all_of(constraints.begin(), constraints.end(), [](const constraint& c) { return c.met; });

  bool serves_any = found.cards.empty();
  for (const card& gpu : found.cards) {
    constraint served = card_constraint(found, kit, gpu, result.targets.emplace_back());
    serves_any = serves_any || served.met;
    const auto repeats = [&](const constraint& earlier) { return earlier.text == served.text; };
    if (std::none_of(constraints.begin(), constraints.end(), repeats))
      constraints.push_back(std::move(served));
  }
  result.usable = result.usable && serves_any;
  if (!result.usable) result.targets.assign(found.cards.size(), "");

  const auto unmet =
      std::find_if(constraints.begin(), constraints.end(), [](const constraint& c) { return !c.met; });
  if (unmet != constraints.end()) {
    result.reason =
        unmet->because.empty() ? unmet->text : concat(unmet->text, " (", join(unmet->because, ", and "), ')');
  }
  return result;
}

choice choose(const snapshot& found) {
  choice result;
  std::vector<merits> scores;
  std::vector<std::size_t> usable;
  for (std::size_t index = 0; index < found.toolkits.size(); ++index) {
    const verdict& judged = result.verdicts.emplace_back(judge(found, found.toolkits[index]));
    scores.push_back(merits_of(found.toolkits[index], judged, index));
    if (judged.usable) usable.push_back(index);
  }
  if (usable.empty()) return result;

  const std::size_t best = *std::max_element(
      usable.begin(), usable.end(), [&](std::size_t a, std::size_t b) { return scores[a] < scores[b]; });
  const auto fuller = std::find_if(usable.begin(), usable.end(), [&](std::size_t index) {
    return completes(found.toolkits[index], found.toolkits[best]);
  });
  const std::size_t winner = fuller == usable.end() ? best : *fuller;
  const found_toolkit& kit = found.toolkits[winner];

  for (const std::size_t index : usable) {
    const auto decisive =
        std::mismatch(scores[index].begin(), scores[index].end(), scores[best].begin()).first;
    const std::size_t rival = index == best ? winner : best;
    const std::string_view shortfall = shortfalls[index == best ? 4 : decisive - scores[index].begin()];
    result.verdicts[index].reason =
        concat("it ", shortfall, " CUDA ", found.toolkits[rival].version, " at ", found.toolkits[rival].root);
  }
  result.winner = winner;
  result.verdicts[winner].reason =
      winner == best ? winning_reason(found, kit, usable.size() - 1)
                     : concat("it is the release of ", found.toolkits[best].root, " with more libraries");
  return result;
}

}  // namespace cupric::detail::toolkit
