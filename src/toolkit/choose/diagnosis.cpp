#include "toolkit/choose/diagnosis.hpp"

#include "base/text.hpp"

namespace cupric::detail::toolkit {
namespace {

constexpr std::string_view use_jetpack =
    "install CUDA 12 or newer from JetPack, since NVIDIA's wheels are not built for this board";

// From CUDA 13 on, Jetson boards take the same wheels as Arm servers.
bool wheels_exist(const snapshot& found, int major) { return !found.jetson || major >= 13; }

std::string install_command(const version_pattern& version, const strings& parts) {
  const auto is_default = [](const std::string& name) { return contains(default_parts(), name); };
  return concat("`cupric toolkit install ", version,
                std::ranges::all_of(parts, is_default) ? "`" : " --parts all`");
}

std::string unpin(const toolkit_pin& pin) {
  return pin.from_variable ? "unset CUPRIC_TOOLKIT" : "run `cupric toolkit use auto`";
}

// Causes that no toolkit cures.
std::optional<diagnosis> beyond_toolkits(const snapshot& found, const card* gpu) {
  const architecture* row = gpu ? find_architecture(gpu->capability) : nullptr;
  if (gpu && gpu->capability < capabilities_of(oldest_supported).front()) {
    const std::string last =
        row && row->last ? concat("its last toolkit was CUDA ", *row->last, ", and ") : "";
    return diagnosis{concat(describe(*gpu), " is too old: ", last, "cupric needs CUDA ", oldest_supported,
                            " or newer, which starts at capability 5.0. Capability is the chip's generation "
                            "and never changes, "
                            "unlike the CUDA version of a driver or toolkit"),
                     "no install will help, so use a newer card or the CPU"};
  }
  if (found.driver_version && *found.driver_version < oldest_supported) {
    return diagnosis{concat("the NVIDIA driver is for CUDA ", *found.driver_version,
                            ", and cupric needs CUDA ", oldest_supported, " or newer"),
                     concat("update the driver to ", driver_branch(oldest_supported), " or newer")};
  }
  return std::nullopt;
}

std::string places_searched(const snapshot& found) {
  strings places;
  for (const searched_place& looked : found.searched) {
    const auto& [path, source] = looked.where;
    const bool is_list = source.ends_with("PATH") && source != "CUDA_PATH";
    add_once(places, is_list || source == "the loader's path" ? source
                     : source == "a usual place"              ? path
                                                              : concat(path, " (", source, ')'));
  }
  return join(places, ", ");
}

// Nothing for a toolkit that the pin excludes.
std::optional<std::string> objection(const snapshot& found, std::size_t toolkit, const choice& chosen,
                                     const card* gpu) {
  const verdict& judged = chosen.verdicts[toolkit];
  const found_toolkit& kit = found.toolkits[toolkit];
  if (found.pin && !judged.constraints.front().met) return std::nullopt;
  std::string reason = judged.reason;
  if (gpu && judged.usable) {
    snapshot alone = found;
    alone.cards = {*gpu};
    if (const verdict for_card = judge(alone, kit); !for_card.usable) reason = for_card.reason;
  }
  return concat("CUDA ", kit.version, " at ", kit.root, ": ", reason);
}

std::size_t cards_served(const snapshot& found, const version_pattern& version) {
  const strings targets = judge(found, imagined_toolkit(version)).targets;
  return targets.size() - std::count(targets.begin(), targets.end(), "");
}

}  // namespace

found_toolkit imagined_toolkit(const version_pattern& version) {
  found_toolkit kit;
  const int major = version.numbers[0];
  const int newest_minor = major == 12 ? 9 : major == newest_known.major ? newest_known.minor : 0;
  kit.version = {major, version.numbers.size() > 1 ? version.numbers[1] : newest_minor};
  return kit;
}

std::optional<version_pattern> newest_suitable(const snapshot& found) {
  snapshot unpinned = found;
  unpinned.pin.reset();
  std::vector<version_pattern> candidates = {{{newest_known.major}}, {{12, 9}}};
  if (const auto driver = found.driver_version) {
    // A card that is newer than the tables is known at the latest to the release of its driver.
    const bool unknown_card = std::any_of(found.cards.begin(), found.cards.end(),
                                          [](const card& gpu) { return !find_architecture(gpu.capability); });
    const version_pattern drivers_own{{driver->major, driver->minor}};
    candidates.insert(unknown_card ? candidates.begin() : candidates.end(), drivers_own);
  }
  std::optional<version_pattern> best;
  for (const version_pattern& candidate : candidates) {
    if (!wheels_exist(found, candidate.numbers[0]) || !judge(unpinned, imagined_toolkit(candidate)).usable)
      continue;
    if (!best || cards_served(unpinned, candidate) > cards_served(unpinned, *best)) best = candidate;
  }
  return best;
}

diagnosis explain_no_toolkit(const snapshot& found, const choice& chosen, std::optional<std::size_t> index,
                             const library_kind* wanted) {
  const card* gpu = index ? &found.cards.at(*index) : nullptr;
  const auto offer = newest_suitable(found);
  const card* suspect = gpu || offer || found.cards.empty() ? gpu : &found.cards[0];
  if (const auto hopeless = beyond_toolkits(found, suspect)) return *hopeless;

  strings reasons;
  for (std::size_t toolkit = 0; toolkit < found.toolkits.size(); ++toolkit) {
    if (const auto reason = objection(found, toolkit, chosen, gpu)) reasons.push_back(*reason);
  }
  const std::string purpose = gpu      ? concat(" for ", describe(*gpu))
                              : wanted ? concat(" for ", wanted->title)
                                       : "";
  diagnosis result;
  if (wanted) {
    result.parts = {"headers"};
    add_once(result.parts, wanted->part);
  }
  if (const auto& pin = found.pin) {
    const char* absent =
        pin->version ? "no toolkit of that version was found" : "no toolkit was found in that folder";
    result.cause = concat("the pin set by ", describe(*pin),
                          " cannot work: ", reasons.empty() ? absent : join(reasons, "; "));
    result.cure = unpin(*pin);
    const bool installable = pin->version && reasons.empty() &&
                             wheels_exist(found, pin->version->numbers[0]) &&
                             judge(found, imagined_toolkit(*pin->version)).usable;
    if (installable) {
      result.install = pin->version;
      result.cure = concat("run ", install_command(*pin->version, result.parts), ", or ", result.cure);
    }
    return result;
  }

  result.cause = reasons.empty() ? concat("no CUDA toolkit was found", purpose, " (looked in ",
                                          places_searched(found), ')')
                                 : concat("no CUDA toolkit works", purpose, ": ", join(reasons, "; "));
  for (const std::string& note : found.notes) result.cause += concat("; ", note);
  if (offer && (!index || !judge(found, imagined_toolkit(*offer)).targets[*index].empty())) {
    result.install = offer;
    result.cure = concat("run ", install_command(*offer, result.parts));
    const architecture* row = gpu ? find_architecture(gpu->capability) : nullptr;
    if (row && row->last) result.cure += concat(" (CUDA ", row->last->major + 1, " dropped this card)");
  } else if (found.jetson) {
    result.cure = use_jetpack;
  } else if (found.exact_targets) {
    result.cure = "choose a capability that `cupric devices --supported` lists";
  } else {
    result.cure = offer
                      ? "no one toolkit serves all the cards, so choose among them with CUDA_VISIBLE_DEVICES"
                      : "update the NVIDIA driver";
  }
  return result;
}

std::string cure_for_broken(const found_toolkit& kit) {
  if (!kit.in_store) return "repair that toolkit, or pin another with `cupric toolkit use`";
  return concat("run `cupric toolkit remove ", kit.version, "`, then install it again");
}

diagnosis explain_missing_library(const snapshot& found, const found_toolkit& kit,
                                  const library_kind& missing) {
  diagnosis result{concat(missing.title, " is missing from CUDA ", kit.version, " at ", kit.root),
                   std::string(use_jetpack)};
  if (!wheels_exist(found, kit.version.major)) return result;

  // Libraries never come from two toolkits, so the store's copy must have all that this one has.
  for (const library_kind& kind : library_kinds()) {
    const bool kept = !kit.in_store && kind.name != "nvrtc" && kit.libraries.contains(kind.name);
    if (kept || &kind == &missing) add_once(result.parts, kind.part);
  }
  if (!kit.in_store && !kit.include_folders.empty()) add_once(result.parts, "headers");
  const version_pattern version{{kit.version.major, kit.version.minor}};
  result.cure = concat("run ", install_command(version, result.parts));
  if (found.pin && !found.pin->version && !kit.in_store) {
    result.cure += concat(" and ", unpin(*found.pin));
  } else {
    result.install = version;
  }
  return result;
}

}  // namespace cupric::detail::toolkit
