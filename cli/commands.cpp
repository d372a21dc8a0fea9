#include "cli/commands.hpp"

#include <iostream>

#include "base/log.hpp"
#include "base/os/files.hpp"
#include "cupric/error.hpp"
#include "jit/compile/disk_cache.hpp"
#include "runtime/driver/nvml.hpp"
#include "toolkit/discover/discovery.hpp"

namespace cupric::detail::cli {
namespace {

using namespace toolkit;

std::optional<version_pattern> version_of(const arguments& args) {
  if (!args.toolkit_name) return std::nullopt;
  if (auto version = version_pattern::parse(*args.toolkit_name)) return version;
  throw usage_error(concat('"', *args.toolkit_name, "\" is not a CUDA version; write one like 13 or 12.9"));
}

toolkit_report report_on(const selection& current) {
  toolkit_report result{{}, current.found, {}};
  for (std::size_t index = 0; index < current.found.toolkits.size(); ++index) {
    result.candidates.push_back(
        {current.found.toolkits[index], current.chosen.verdicts[index], current.chosen.winner == index});
  }
  if (!current.winner()) result.problem = current.diagnose().line();
  return result;
}

bool lacks_only_a_toolkit(const snapshot& found) {
  if (found.cards.empty()) return false;
  const selection current = select(found);
  return !current.winner() && current.diagnose().install;
}

stored_toolkit only_match(const store& user_store, const version_pattern& version) {
  strings all, matching;
  stored_toolkit match;
  for (const stored_toolkit& stored : user_store.toolkits()) {
    all.push_back(to_text(stored.version));
    if (!version.matches(stored.version)) continue;
    matching.push_back(all.back());
    match = stored;
  }
  if (matching.size() == 1) return match;
  if (!matching.empty())
    throw toolkit_error(concat("the store holds CUDA ", join(matching, " and "), "; name one of them"));
  throw toolkit_error(concat("CUDA ", version, " is not in cupric's store ", user_store.folder(),
                             ", which holds ", all.empty() ? "no toolkit" : join(all, ", "),
                             "; remove any other toolkit the way it was installed"));
}

int print_cache(const reports& output, const jit::disk_cache& cache, std::optional<std::uint64_t> trim_to) {
  const jit::disk_cache::usage before = cache.measure(), after = trim_to ? cache.trim(*trim_to) : before;
  cache_report state{
      cache.folder(), after.entries, after.bytes, cache.limit(), os::free_bytes(cache.folder()), {}};
  if (trim_to && after.bytes > *trim_to) {
    throw error(concat(format_bytes(after.bytes),
                       " of kernels could not be deleted; check that you can write ", state.folder));
  }
  if (trim_to) state.deleted_bytes = before.bytes - std::min(before.bytes, after.bytes);
  std::cout << output.cache(state);
  return success;
}

}  // namespace

int doctor(const arguments&, const reports& output) {
  const report::findings result = report::run_checks();
  std::cout << output.doctor(result);
  return report::is_healthy(result) ? success : failed;
}

int devices(const arguments& args, const reports& output) {
  if (args.supported) {
    std::cout << output.supported();
    return success;
  }
  std::vector<device_row> rows;
  if (!driver().cards.empty()) {
    const selection current = select(discover_all());
    for (std::size_t index = 0; index < driver().cards.size(); ++index) {
      device_row& row = rows.emplace_back(device_row{driver().cards[index],
                                                     current.target(index),
                                                     {},
                                                     uuid_of_card(static_cast<int>(index)),
                                                     telemetry_of_card(static_cast<int>(index))});
      if (row.target.empty()) row.problem = current.diagnose(index).line();
    }
  }
  std::cout << output.devices(rows, driver().problem);
  return success;
}

int list_toolkits(const arguments&, const reports& output) {
  std::cout << output.list(report_on(select(discover_all())));
  return success;
}

int explain_toolkits(const arguments& args, const reports& output) {
  const auto version = version_of(args);
  toolkit_report result = report_on(select(discover_all()));
  if (version)
    std::erase_if(result.candidates, [&](const candidate& c) { return !version->matches(c.kit.version); });
  if (version && result.candidates.empty()) {
    const found_toolkit absent = hypothetical_toolkit(*version);
    verdict checked = check_toolkit(result.found, absent);
    if (checked.usable)
      checked.reason = concat("it would work, so run `cupric toolkit install ", *version, '`');
    result.candidates.push_back({absent, checked, false});
  }
  std::cout << output.why(result);
  return success;
}

int use_toolkit(const arguments& args, const reports& output) {
  const machine& host = this_machine();
  std::optional<std::string> text = trimmed(*args.toolkit_name);
  if (text->empty()) throw usage_error("the toolkit's name is empty; give a version, a folder, or auto");
  if (text == "auto") {
    text.reset();
  } else {
    if (!version_pattern::parse(*text)) text = os::absolute_path(host.normalize_path(*text));
    selection trial = select(with_driver(discover(host, make_pin(*text, false))));
    if (!trial.winner()) {
      const diagnosis problem = trial.diagnose();
      throw toolkit_error(concat(problem.cause, "; nothing was changed, so ",
                                 problem.install
                                     ? concat("run `cupric toolkit install ", *problem.install, "` first")
                                     : "choose one that `cupric toolkit why` accepts"));
    }
  }
  const store user_store(host);
  user_store.change([&] { user_store.write_pin(text); });
  if (host.variable("CUPRIC_TOOLKIT")) warn("CUPRIC_TOOLKIT is set, and overrides this until it is unset");
  std::cout << output.pinned(text);
  return success;
}

int install_toolkit(const arguments& args, const reports& output) {
  // A first run waits for --if-needed, so that stays small.
  const install_request request{
      version_of(args), args.if_needed && args.components.empty() ? compiler_components() : args.components,
      args.wheel_folder};
  const snapshot found = discover_all();
  if (args.if_needed && !lacks_only_a_toolkit(found)) {
    std::cout << output.installed(std::nullopt);
    return success;
  }
  if (!request.version && found.cards.empty() && !found.pin) {
    warn(
        "no card is in sight, so this takes the newest toolkit; for other machines, name the version that "
        "they need");
  }
  os::pass_interrupts_to_children();
  const install_outcome outcome = install(this_machine(), found, request);
  std::cout << output.installed(outcome) << std::flush;

  const snapshot after = discover_all();
  const choice chosen = choose(after);
  for (std::size_t index = 0; index < after.toolkits.size(); ++index) {
    if (after.toolkits[index].root != outcome.toolkit.folder || chosen.winner == index ||
        !chosen.verdicts[index].usable)
      continue;
    warn(concat("programs will not choose it, because ", chosen.verdicts[index].reason,
                "; to insist, run `cupric toolkit use ", shell_quoted(outcome.toolkit.folder), '`'));
  }
  return success;
}

int remove_toolkit(const arguments& args, const reports& output) {
  const version_pattern version = *version_of(args);
  const store user_store(this_machine());
  // Looking first keeps a mistaken command from creating a store.
  stored_toolkit removed = only_match(user_store, version);
  user_store.change([&] { user_store.remove(removed = only_match(user_store, version)); });
  std::cout << output.removed(removed) << std::flush;
  if (const auto pin = read_pin(this_machine());
      pin && (pin->version ? pin->version->matches(removed.version) : pin->text == removed.folder)) {
    warn(concat("it is still pinned by ", describe(*pin),
                ", so programs will use no other until that is changed"));
  }
  return success;
}

int show_cache(const arguments&, const reports& output) {
  return print_cache(output, jit::disk_cache::from_environment(), std::nullopt);
}

int trim_cache(const arguments& args, const reports& output) {
  const auto cache = jit::disk_cache::from_environment();
  return print_cache(output, cache, args.size.value_or(cache.limit()));
}

int clear_cache(const arguments&, const reports& output) {
  return print_cache(output, jit::disk_cache::from_environment(), 0);
}

}  // namespace cupric::detail::cli
