#include "toolkit/discover/driver.hpp"

#include <array>

#include "base/exit_guard.hpp"
#include "base/lock.hpp"
#include "base/log.hpp"
#include "base/os/files.hpp"
#include "base/text.hpp"

namespace cupric::detail::toolkit {
namespace {

std::vector<place> driver_folders(const machine& host) {
  if (host.system == platform::windows) {
    return {{host.tidy_path(host.variable("SystemRoot").value_or("C:/Windows")) + "/System32",
             "the system folder"}};
  }
  std::vector<place> folders = host.loader_folders();
  for (const char* folder : {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/run/opengl-driver/lib",
                             "/usr/lib/aarch64-linux-gnu/nvidia", "/usr/lib/aarch64-linux-gnu/tegra"}) {
    folders.push_back({host.root + folder, "a usual place"});
  }
  return folders;
}

std::string objection_to(const driver_file& file, const machine& host, const std::string& kernel_version) {
  const auto& [path, source] = file.found;
  const std::string take_off = concat("take ", parent_of(path), " off ", source);
  if (file.stub) return concat(path, " is a toolkit's link-time stub, not a driver; ", take_off);
  const std::string wsl_folder = host.root + "/usr/lib/wsl/";
  if (!path.starts_with(wsl_folder) && !file.real_path.starts_with(wsl_folder) && !file.compat &&
      os::is_regular_file(wsl_folder + "lib/libcuda.so.1")) {
    return concat(file.real_path, " is a Linux driver, which sees no card under WSL; remove its package");
  }
  // Only a newer library can work over a kernel module of another version.
  if (!file.version.empty() && leading_numbers(file.version) < leading_numbers(kernel_version)) {
    return concat(file.real_path, " is older than the kernel's driver ", kernel_version, "; ",
                  file.compat ? concat("remove its cuda-compat package, or ", take_off)
                              : "reboot if the driver was just changed, or else remove it");
  }
  return {};
}

constexpr int not_found = 500;

// An old driver lacks most of today's functions, so nothing here counts on one being there.
template <class... Arguments>
int call(const os::shared_library& library, const char* name, Arguments... arguments) {
  auto* function = library.function<int(Arguments...)>(name);
  return function ? function(arguments...) : not_found;
}

int list_cards(const os::shared_library& library, std::vector<card>& cards) {
  int count = 0;
  if (const int status = call(library, "cuDeviceGetCount", &count); status != 0) return status;
  for (int index = 0; index < count; ++index) {
    int device = 0;
    if (const int status = call(library, "cuDeviceGet", &device, index); status != 0) return status;
    card& gpu = cards.emplace_back();
    std::array<char, 256> name{};
    call(library, "cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
    gpu.name = name.data();
    auto& [major, minor] = gpu.capability;
    if (call(library, "cuDeviceComputeCapability", &major, &minor, device) != 0) {
      constexpr int major_attribute = 75, minor_attribute = 76;
      call(library, "cuDeviceGetAttribute", &major, major_attribute, device);
      call(library, "cuDeviceGetAttribute", &minor, minor_attribute, device);
    }
    call(library, "cuDeviceTotalMem_v2", &gpu.memory, device);
  }
  return count == 0 ? no_device : 0;
}

void set_problem(loaded_driver& loaded, std::string_view cause, std::string_view cure) {
  loaded.problem = concat(cause, "; ", cure);
}

void explain_status(loaded_driver& loaded, int status, const driver_file& file, const machine& host) {
  const std::string name = status_name(status, loaded.library);
  const auto visible = host.variables.find("CUDA_VISIBLE_DEVICES");
  const bool versions_differ =
      !file.version.empty() && !loaded.kernel_version.empty() && file.version != loaded.kernel_version;
  if (status == stub_library) {
    set_problem(loaded, concat(file.found.path, " is a toolkit's link-time stub, not a driver"),
                concat("take ", parent_of(file.found.path), " off ", file.found.source));
  } else if (status == no_device && visible != host.variables.end()) {
    set_problem(loaded,
                concat("CUDA_VISIBLE_DEVICES is \"", visible->second, "\", which leaves no card visible"),
                "unset it, or list cards by their numbers in nvidia-smi");
  } else if (versions_differ && (!file.compat || status == driver_mismatch || status == compat_refused)) {
    set_problem(loaded,
                concat("the driver's library ", file.real_path, " is version ", file.version,
                       " but its kernel module is ", loaded.kernel_version, ", giving ", name),
                file.compat ? concat("remove that cuda-compat package, or take ", parent_of(file.found.path),
                                     " off ", file.found.source)
                            : "reboot to load the module that was installed with the library");
  } else if (const known_status* known = find_status(status)) {
    set_problem(loaded, concat("the NVIDIA driver ", file.real_path, " gave ", name, ": ", known->cause),
                known->cure);
  } else {
    set_problem(loaded, concat("the NVIDIA driver ", file.real_path, " gave ", name),
                "check it with nvidia-smi");
  }
}

// Returns whether this file's answer is final. Another file may do better than one that is no driver, or
// that does not fit the kernel; any other failure would only repeat.
bool try_file(loaded_driver& loaded, driver_file file, const machine& host) {
  loaded.library = os::shared_library(file.found.path);
  if (!loaded.library.symbol("cuInit")) {
    const std::string why =
        loaded.library ? concat(file.found.path, " has no cuInit") : loaded.library.problem();
    set_problem(loaded, concat("the NVIDIA driver did not load (", why, ')'), "reinstall it");
    return false;
  }
  file.real_path = loaded.path = os::real_path(loaded.library.path());
  if (int version = 0; call(loaded.library, "cuDriverGetVersion", &version) == 0 && version > 0) {
    loaded.version = release{version / 1000, version % 1000 / 10};
  }
  int status = call(loaded.library, "cuInit", 0U);
  if (status == 0) status = list_cards(loaded.library, loaded.cards);
  if (status == 0) return true;
  loaded.cards.clear();
  explain_status(loaded, status, file, host);
  return status != stub_library && status != driver_mismatch && status != compat_refused && !file.compat;
}

std::vector<driver_file> files_to_try(const machine& host, const std::string& kernel_version) {
  std::vector<driver_file> files = find_driver_files(host, kernel_version);
  if (!host.root.empty()) return files;
  // A process must not run two drivers, so one that the program has loaded comes first.
  if (const std::string path = os::loaded_library_path("libcuda.so.1"); !path.empty()) {
    const std::string real = os::real_path(path);
    const auto known = std::find_if(files.begin(), files.end(),
                                    [&](const driver_file& file) { return file.real_path == real; });
    if (known != files.end()) {
      std::rotate(files.begin(), known, known + 1);
    } else {
      files.emplace(files.begin())->found = {path, "the program's library path"};
    }
  }
  // The loader has places that we cannot list: the program's own search path, and its cache.
  if (files.empty()) {
    os::shared_library by_name("libcuda.so.1");
    if (by_name) files.emplace_back().found = {by_name.path(), "the loader's path"};
    by_name.unload();
  }
  return files;
}

bool hides_all_cards(const machine& host) {
  return host.variables.contains("CUDA_VISIBLE_DEVICES") &&
         host.variable("CUDA_VISIBLE_DEVICES").value_or("-1") == "-1";
}

}  // namespace

std::string kernel_module_version(const machine& host) {
  const std::string text = os::read_text(host.root + "/proc/driver/nvidia/version").value_or("");
  for (const std::string& word : split(text.substr(0, text.find('\n')), ' ')) {
    if (leading_numbers(word).size() >= 2) return word;
  }
  return {};
}

std::vector<driver_file> find_driver_files(const machine& host, const std::string& kernel_version) {
  const timed_step timing("finding the driver");
  std::vector<driver_file> files;
  strings seen;
  for (const auto& [folder, source] : driver_folders(host)) {
    driver_file file;
    file.found = {folder + (host.system == platform::windows ? "/nvcuda.dll" : "/libcuda.so.1"), source};
    if (!os::is_regular_file(file.found.path)) continue;
    file.real_path = os::real_path(file.found.path);
    if (contains(seen, file.real_path)) continue;
    seen.push_back(file.real_path);

    const std::string name = leaf_of(file.real_path), home = parent_of(file.real_path);
    const std::string version = name.starts_with("libcuda.so.") ? name.substr(11) : "";
    // WSL and Jetson call theirs libcuda.so.1.1.
    if (leading_numbers(version) > std::vector{100}) file.version = version;
    file.stub = leaf_of(home) == "stubs";
    file.compat = mentions(home + '/', "/compat/");
    file.objection = objection_to(file, host, kernel_version);
    files.push_back(std::move(file));
  }
  std::stable_partition(files.begin(), files.end(),
                        [](const driver_file& file) { return file.objection.empty(); });
  return files;
}

bool shows_a_card(const machine& host) {
  if (os::is_folder(host.root + "/proc/driver/nvidia") || host.is_jetson() ||
      os::is_regular_file(host.root + "/usr/lib/wsl/lib/libcuda.so.1")) {
    return true;
  }
  const std::string bus = host.root + "/sys/bus/pci/devices/";
  const strings devices = os::folder_entries(bus);
  return std::any_of(devices.begin(), devices.end(), [&](const std::string& device) {
    // NVIDIA's vendor number and the class of display controllers, which takes in compute-only cards.
    return os::read_text(concat(bus, device, "/vendor")).value_or("").starts_with("0x10de") &&
           os::read_text(concat(bus, device, "/class")).value_or("").starts_with("0x03");
  });
}

loaded_driver load_driver(const machine& host) {
  loaded_driver blank;
  blank.kernel_version = kernel_module_version(host);
  const std::vector<driver_file> files = files_to_try(host, blank.kernel_version);

  std::optional<loaded_driver> result;
  strings notes;
  bool settled = false;
  for (const driver_file& file : files) {
    if (settled || file.stub) {
      if (!file.objection.empty()) notes.push_back(file.objection);
      continue;
    }
    loaded_driver attempt = blank;
    settled = try_file(attempt, file, host);
    log(topic::toolkit, file.found.path, " (", file.found.source,
        "): ", attempt.problem.empty() ? "the driver started" : attempt.problem);
    if (!settled) attempt.library.unload();
    // Of several failures, that of the library with the best claim is the one to report.
    if (result && (settled || result->version == std::nullopt)) std::swap(*result, attempt);
    if (result) {
      notes.push_back(attempt.problem);
    } else {
      result = std::move(attempt);
    }
  }

  if (!result) {
    result = blank;
    const std::string stub = notes.empty() ? ""
                                           : concat(", only the link-time stub ", files[0].found.path, " on ",
                                                    files[0].found.source);
    set_problem(*result, concat("no NVIDIA driver library was found", stub),
                concat("install driver ", driver_branch(oldest_supported),
                       " or newer, or start the container with access to the GPU"));
  }
  result->notes = notes;
  result->card_present = !result->cards.empty() || (!hides_all_cards(host) && shows_a_card(host));
  for (const std::string& note : notes) log(topic::toolkit, note);
  if (!result->problem.empty()) log(topic::toolkit, "no working driver: ", result->problem);
  return *result;
}

const loaded_driver& driver() {
  static constinit std::atomic<const loaded_driver*> loaded = nullptr;
  if (const loaded_driver* known = loaded.load(std::memory_order_acquire)) return *known;
  const exit_guard starting;
  // Under a lock, and not a static's guard, so that no thread forks while another is half way through.
  const toolkit_lock lock;
  if (loaded == nullptr) loaded = new loaded_driver(load_driver(this_machine()));
  return *loaded;
}

std::string describe_driver_status(int status) {
  const known_status* known = find_status(status);
  if (known == nullptr) return status_name(status, driver().library);
  return concat(status_name(status, {}), ": ", known->cause, "; ", known->cure);
}

}  // namespace cupric::detail::toolkit
