#include "toolkit/install/install.hpp"

#include "base/log.hpp"
#include "base/os/files.hpp"
#include "cupric/error.hpp"
#include "toolkit/choose/diagnosis.hpp"
#include "toolkit/discover/layouts.hpp"
#include "toolkit/discover/nvrtc.hpp"
#include "toolkit/install/pip.hpp"

namespace cupric::detail::toolkit {
namespace {

std::uint64_t total_bytes(const strings& part_names, std::uint64_t part::*size) {
  std::uint64_t mebibytes = 0;
  for (const part& row : parts()) mebibytes += contains(part_names, row.name) ? row.*size : 0;
  return mebibytes << 20;
}

version_pattern version_to_install(const snapshot& found, const install_request& request) {
  if (request.version && request.version->numbers[0] < oldest_supported.major) {
    throw toolkit_error(
        concat("cupric cannot use CUDA ", *request.version, "; install ", oldest_supported, " or newer"));
  }
  if (request.version) return *request.version;
  if (found.pin && found.pin->version) return version_to_install(found, {found.pin->version, {}, {}});
  if (const auto suitable = newest_suitable(found)) return *suitable;
  throw toolkit_error(explain_no_toolkit(found, choose(found), std::nullopt).line());
}

bool is_prefix(const std::vector<int>& start, const std::vector<int>& whole) {
  return std::mismatch(start.begin(), start.end(), whole.begin(), whole.end()).first == start.end();
}

std::optional<found_toolkit> toolkit_in(const machine& host, const std::string& folder) {
  const std::vector<found_toolkit> found = layout_reader(host).at_or_below(folder);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

// Loading shows whether NVRTC was damaged after it was installed.
std::optional<found_toolkit> tested_toolkit_in(const machine& host, const std::string& folder) {
  std::optional<found_toolkit> kit = toolkit_in(host, folder);
  if (kit && kit->defect.empty()) loaded_nvrtc(*kit).unload();
  return kit;
}

// Judged by the files, not by the manifest, so that installing again repairs what was deleted.
strings absent_parts(const std::optional<found_toolkit>& kit, const strings& wanted) {
  if (!kit || !kit->defect.empty()) return wanted;
  strings absent;
  for (const library_kind& kind : library_kinds()) {
    if (contains(wanted, kind.part) && !kit->libraries.contains(kind.name)) add_once(absent, kind.part);
  }
  if (contains(wanted, "headers") && kit->include_folders.empty()) add_once(absent, "headers");
  return absent;
}

// Returns the target that it compiled for.
std::string verify(const machine& host, snapshot found, const stored_toolkit& draft) {
  const auto rejected = [&](const std::string& why) {
    return toolkit_error(concat("CUDA ", draft.package_version, " was fetched but not installed, because ",
                                why, "; try another version"));
  };
  std::optional<found_toolkit> kit = toolkit_in(host, draft.contents);
  if (kit && !kit->defect.empty()) throw rejected(kit->defect);
  if (const strings absent = absent_parts(kit, draft.parts); !absent.empty())
    throw rejected(concat("its wheels lack ", join(absent, ", ")));
  if (kit->version != draft.version) throw rejected(concat("its NVRTC is version ", kit->version));

  loaded_nvrtc nvrtc(*kit);
  std::string target, problem = kit->defect;
  if (problem.empty()) {
    found.pin.reset();
    const verdict judged = judge(found, *kit);
    // Not an error: it may be meant for other machines that share this home.
    if (!judged.usable) warn(concat("this machine cannot use CUDA ", kit->version, ": ", judged.reason));
    if (!judged.targets.empty()) target = judged.targets.front();
    if (target.empty()) target = newest_target(*kit);
    problem = try_compiling(nvrtc.library, target);
  }
  nvrtc.unload();
  if (!problem.empty()) throw rejected(problem);
  return target;
}

// A library's wheel has its part's name in its own.
void drop_parts_without_wheels(strings& wanted, const std::string& folder) {
  const std::string wheels = join(os::folder_entries(folder), " ");
  const auto is_at_hand = [&](const std::string& name) {
    return contains(compiler_parts(), name) || mentions(wheels, name);
  };
  strings left_out;
  for (const std::string& name : wanted) {
    if (!std::ranges::all_of(with_needed_parts({name}), is_at_hand)) left_out.push_back(name);
  }
  if (left_out.empty()) return;
  warn(concat("leaving out ", join(left_out, ", "), ", for which ", folder,
              " lacks wheels; `cupric toolkit install --help` shows how to fetch them"));
  std::erase_if(wanted, [&](const std::string& name) { return contains(left_out, name); });
}

std::string describe_sizes(const strings& part_names) {
  return concat("up to ", format_bytes(total_bytes(part_names, &part::download_size)), " to fetch and ",
                format_bytes(total_bytes(part_names, &part::installed_size)), " on disk");
}

class installer {
 public:
  installer(const machine& host, const snapshot& found, const install_request& request)
      : host_(host),
        found_(found),
        request_(request),
        own_(host),
        version_(version_to_install(found, request)),
        wanted_(with_needed_parts(request.parts.empty() ? default_parts() : request.parts)) {
    if (request.wheel_folder && !os::is_folder(*request.wheel_folder)) {
      throw toolkit_error(
          concat(*request.wheel_folder, " is not a folder; give --from the folder that holds the wheels"));
    }
    if (request.wheel_folder && request.parts.empty())
      drop_parts_without_wheels(wanted_, *request.wheel_folder);
  }

  install_outcome run() {
    install_outcome outcome;
    own_.change([&] { outcome = run_alone(); });
    return outcome;
  }

 private:
  std::optional<stored_toolkit> installed(const std::vector<int>& numbers) const {
    for (const stored_toolkit& stored : own_.toolkits()) {
      if (numbers.size() >= 2 && stored.version == release{numbers[0], numbers[1]}) return stored;
    }
    return std::nullopt;
  }

  install_outcome run_alone() {
    // A release that is installed keeps its exact version, so added parts match and no index is asked.
    std::optional<stored_toolkit> old = installed(version_.numbers);
    const bool version_known = old && is_prefix(version_.numbers, leading_numbers(old->package_version));
    if (version_known && absent_parts(tested_toolkit_in(host_, old->contents), wanted_).empty())
      return {*old, false};

    const std::uint64_t free = os::free_bytes(own_.folder()).value_or(UINT64_MAX);
    const pip fetcher(
        host_, own_.make_draft(),
        request_.wheel_folder ? std::optional(os::real_path(*request_.wheel_folder)) : std::nullopt);
    stored_toolkit draft;
    draft.package_version = version_known ? old->package_version : fetcher.resolve(version_);
    const std::vector<int> numbers = leading_numbers(draft.package_version);
    draft.version = {numbers.at(0), numbers.at(1)};

    old = installed(numbers);
    if (old) wanted_.insert(wanted_.end(), old->parts.begin(), old->parts.end());
    draft.parts = with_needed_parts(wanted_);
    const bool extends = old && old->package_version == draft.package_version;
    const strings absent =
        absent_parts(extends ? tested_toolkit_in(host_, old->contents) : std::nullopt, draft.parts);
    if (absent.empty()) return {*old, false};

    // NVIDIA's wheels need each other without a bound on the version, so what is not named comes too new.
    const strings fetched = with_needed_parts(absent);
    require_room(fetched, free, own_.folder());
    warn(concat("installing CUDA ", draft.package_version, " into ", own_.folder(), ": ",
                describe_sizes(fetched), ", of ", format_bytes(free), " free"));
    for (const std::string& name : fetched) warn(concat("  ", name, ": ", describe_sizes({name})));
    warn(
        "the toolkit is NVIDIA's, and using it means accepting NVIDIA's licence: "
        "https://docs.nvidia.com/cuda/eula/");
    draft.contents = own_.make_draft();
    warn("step 1 of 3: fetching and unpacking");
    fetcher.unpack(draft.package_version, extras_for(fetched, draft.version.major), draft.contents);
    if (extends) os::merge_tree(old->contents, draft.contents);
    warn("step 2 of 3: verifying");
    warn(concat("verified by compiling a kernel for ", verify(host_, found_, draft)));
    warn("step 3 of 3: flushing to the disk");
    own_.publish(draft);
    return {*installed(numbers), true};
  }

  const machine& host_;
  const snapshot& found_;
  const install_request& request_;
  store own_;
  version_pattern version_;
  strings wanted_;
};

}  // namespace

void require_room(const strings& part_names, std::uint64_t free, const std::string& folder) {
  const std::uint64_t needed =
      total_bytes(part_names, &part::download_size) + total_bytes(part_names, &part::installed_size);
  if (free >= needed) return;
  throw toolkit_error(concat("installing ", join(part_names, ", "), " needs up to ", format_bytes(needed),
                             ", but the disk of ", folder, " has ", format_bytes(free),
                             " free; free some space, take only the compiler with `--parts headers`, or set "
                             "CUPRIC_STORE_DIR to a folder on a larger disk"));
}

install_outcome install(const machine& host, const snapshot& found, const install_request& request) {
  return installer(host, found, request).run();
}

}  // namespace cupric::detail::toolkit
