#include "toolkit/discover/driver_files.hpp"

#include "base/os/folders.hpp"
#include "base/text.hpp"
#include "toolkit/install/timed_step.hpp"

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

}  // namespace cupric::detail::toolkit
