#include "toolkit/install/pip.hpp"

#include <csignal>
#include <system_error>

#include "base/log.hpp"
#include "base/os/files.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::toolkit {
namespace {

constexpr std::string_view get_pip =
    "install it (`apt install python3-pip`, `dnf install python3-pip`), or activate a Python environment";

// The first folder that has any of them wins, so that an active environment's pip comes before the system's.
strings find_pip(const machine& host) {
  for (const std::string& folder : host.path_list("PATH")) {
    for (const char* name : {"/pip3", "/pip"}) {
      if (os::is_program(folder + name)) return {folder + name};
    }
  }
  for (const std::string& folder : host.path_list("PATH")) {
    if (os::is_program(folder + "/python3")) return {folder + "/python3", "-m", "pip"};
  }
  throw toolkit_error(concat("pip, which fetches the toolkit, is not on PATH; ", get_pip));
}

template <class... Pieces>
bool mentions_any(std::string_view text, Pieces... pieces) {
  return (mentions(text, pieces) || ...);
}

std::string between(const std::string& text, std::string_view before, std::string_view after) {
  const auto found = text.rfind(before);
  if (found == text.npos) return {};
  const auto start = found + before.size();
  return text.substr(start, text.find(after, start) - start);
}

// The last line that says something: pip ends with advice on upgrading itself.
std::string last_words(const std::string& errors) {
  strings lines = split(errors, '\n');
  std::erase_if(
      lines, [](const std::string& line) { return trimmed(line).empty() || line.starts_with("[notice]"); });
  return lines.empty() ? "no message" : lines.back();
}

std::string supported_releases(const std::string& listed) {
  strings releases;
  for (const std::string& version : split(listed, ',')) {
    const std::vector<int> numbers = leading_numbers(trimmed(version));
    if (numbers.size() >= 2 && numbers[0] >= oldest_supported.major)
      add_once(releases, concat(numbers[0], '.', numbers[1]));
  }
  return join(releases, ", ");
}

}  // namespace

pip::pip(const machine& host, std::string scratch, std::optional<std::string> wheel_folder)
    : program_(find_pip(host)),
      variables_(host.variables),
      scratch_(std::move(scratch)),
      wheel_folder_(std::move(wheel_folder)) {
  // On the store's disk, whose free space was checked; /tmp is often small.
  variables_["TMPDIR"] = scratch_;
  // Keeps `python3 -m pip` from running a pip.py of the current folder.
  variables_.emplace("PYTHONSAFEPATH", "1");
}

std::string pip::resolve(const version_pattern& version) const {
  const std::string folder = scratch_ + "/resolved";
  run({"download", "--no-deps", "--dest", folder}, concat("cuda-toolkit==", version, ".*"), false);
  for (const std::string& wheel : os::folder_entries(folder)) {
    const strings fields = split(wheel, '-');
    if (fields.size() > 2 && leading_numbers(fields[1]).size() >= 2) return fields[1];
  }
  throw toolkit_error(
      concat(program_[0], " reported success but fetched nothing; check that it is a working pip"));
}

void pip::unpack(const std::string& package_version, const strings& extras, const std::string& target) const {
  run({"install", "--target", target, "--no-user", "--no-compile", "--no-warn-conflicts"},
      concat("cuda-toolkit[", join(extras, ","), "]==", package_version), true);
}

void pip::run(strings arguments, const std::string& requirement, bool show_progress) const {
  arguments.insert(arguments.begin(), program_.begin(), program_.end());
  // Wheels only: a source package would run code of its own.
  arguments.insert(arguments.end(), {"--only-binary=:all:", "--no-input", "--disable-pip-version-check"});
  if (wheel_folder_) arguments.insert(arguments.end(), {"--no-index", "--find-links", *wheel_folder_});
  arguments.push_back(requirement);
  log(topic::toolkit, "running ", join(arguments, " "));
  os::child_result result;
  try {
    result = os::run_child(arguments, variables_, show_progress);
  } catch (const std::system_error& failure) {
    throw toolkit_error(concat("pip does not start (", failure.what(), "); re", get_pip));
  }
  if (!result.errors.empty()) log(topic::toolkit, "pip said: ", result.errors);
  if (result.status != 0) throw toolkit_error(explain(result, requirement));
}

std::string pip::explain(const os::child_result& result, const std::string& requirement) const {
  const std::string& said = result.errors;
  if (result.status == 128 + SIGINT || result.status == 128 + SIGTERM ||
      mentions_any(said, "cancelled by user", "KeyboardInterrupt")) {
    return "the install was interrupted; run it again";
  }
  if (mentions(said, "No module named pip"))
    return concat(program_[0], " has no pip, which fetches the toolkit; ", get_pip);
  if (mentions_any(said, "No space left on device", "Disk quota exceeded")) {
    return concat("the disk filled up during the install (", last_words(said),
                  "); free some space, or set CUPRIC_STORE_DIR to a folder on a larger disk");
  }
  if (mentions_any(said, "CERTIFICATE_VERIFY_FAILED", "SSLError")) {
    return "pip does not trust the package index's certificate; set PIP_CERT to your organisation's "
           "certificates";
  }
  const std::string offered = supported_releases(between(said, "(from versions: ", ")"));
  const std::string absent = between(said, "No matching distribution found for ", "\n");
  const bool unreachable =
      mentions_any(said, "connection broken", "ConnectionError", "ProxyError", "timed out");
  if (absent.starts_with("cuda-toolkit") && !offered.empty()) {
    return concat("there is no toolkit ", between(requirement, "==", ".*"), " in ",
                  wheel_folder_.value_or("the package index"), "; choose from ", offered);
  }
  if (!absent.empty() && wheel_folder_) {
    return concat(*wheel_folder_, " has no wheel of ", absent.substr(0, absent.find(';')),
                  " for this machine; fill it with the command that `cupric toolkit install --help` shows");
  }
  // When it may not retry, pip takes an index that it cannot reach for an empty one.
  if (unreachable || absent.starts_with("cuda-toolkit")) {
    return "pip could not reach a package index that has the toolkit; check the network and pip's proxy and "
           "index settings, or install offline with --from, as `cupric toolkit install --help` shows";
  }
  if (!absent.empty()) {
    return concat("the package index has no wheel of ", absent.substr(0, absent.find(';')),
                  " for this machine; choose another version, or upgrade pip");
  }
  return concat("pip failed with status ", result.status, " (", last_words(said),
                "); CUPRIC_DEBUG=toolkit shows all that it said");
}

}  // namespace cupric::detail::toolkit
