#include "toolkit/discover/layouts.hpp"

#include <array>
#include <set>

#include "base/os/files.hpp"
#include "base/text.hpp"
#include "toolkit/discover/components.hpp"

namespace cupric::detail::toolkit {
namespace {

template <class... Prefixes>
bool starts_with_any(std::string_view name, Prefixes... prefixes) {
  return (name.starts_with(prefixes) || ...);
}

bool leads_to_toolkits(std::string_view name) {
  if (name.starts_with("lib")) return name == "lib" || name == "lib64";
  if (name.ends_with("-info")) return false;  // A wheel's metadata.
  const bool numbered = name.find_first_of("0123456789") == (name.starts_with('v') ? 1U : 0U);
  return numbered || name == "Lib" ||
         starts_with_any(name, "cuda", "CUDA", "cu1", "nvidia", "NVIDIA", "hpc_sdk", "Linux_", "python3",
                         "site-packages", "dist-packages");
}

// Reading only these keeps a system folder with thousands of files cheap.
bool is_of_interest(std::string_view name) {
  return leads_to_toolkits(name) || starts_with_any(name, "libcu", "libnv", "cu", "nv");
}

bool is_inside_a_toolkit(const std::string& path) {
  constexpr std::array inner{"bin",   "lib",       "lib64",     "include", "cccl",   "stubs",
                             "nvvm",  "libdevice", "targets",   "x64",     "x86_64", "extras",
                             "CUPTI", "compat",    "compilers", "Library"};
  // Debian scatters its toolkit over /usr, and users point at one of the pieces.
  return contains(inner, leaf_of(path)) || path.ends_with("-linux") || path.ends_with("/usr/lib/cuda") ||
         path.ends_with("/usr/lib/nvidia-cuda-toolkit") || os::is_regular_file(path);
}

void append(std::vector<found_toolkit>& found, const std::vector<found_toolkit>& more) {
  found.insert(found.end(), more.begin(), more.end());
}

// A general prefix such as /usr has an include folder even when the toolkit's headers are absent.
strings header_folders(const strings& candidates) {
  strings folders;
  bool has_cuda = false;
  for (const std::string& candidate : candidates) {
    folders.push_back(candidate);
    if (os::is_folder(candidate + "/cccl")) folders.push_back(candidate + "/cccl");
    has_cuda = has_cuda || os::is_regular_file(candidate + "/cuda_fp16.h");
  }
  return has_cuda ? folders : strings();
}

}  // namespace

layout_reader::layout_reader(const machine& host) : host_(host) {
  if (host.system == platform::windows) {
    library_subfolders_ = {"/Library/bin/x64", "/Library/bin", "/bin/x64", "/bin/x86_64", "/bin"};
    include_subfolders_ = {"/include", "/Library/include", "/Library/include/targets/x64"};
  } else {
    strings targets = {host.processor};
    if (host.processor == "aarch64")
      targets.insert(host.is_jetson() ? targets.end() : targets.begin(), "sbsa");
    for (const std::string& target : targets) {
      library_subfolders_.push_back(concat("/targets/", target, "-linux/lib"));
      include_subfolders_.push_back(concat("/targets/", target, "-linux/include"));
    }
    library_subfolders_.insert(library_subfolders_.end(),
                               {concat("/lib/", host.processor, "-linux-gnu"), "/lib64", "/lib"});
    include_subfolders_.emplace_back("/include");
  }
  library_subfolders_.emplace_back("");
}

// Network disks are slow to answer, so each question is asked once.
const std::string& layout_reader::real(const std::string& folder) {
  const auto [slot, is_new] = real_folders_.try_emplace(folder);
  if (is_new && os::is_folder(folder)) {
    slot->second = os::real_path(folder);
    real_folders_.try_emplace(slot->second, slot->second);
  }
  return slot->second;
}

strings layout_reader::existing(const strings& roots, const strings& subfolders) {
  strings folders;
  for (const std::string& root : roots) {
    for (const std::string& subfolder : subfolders) {
      if (const std::string& folder = real(root + subfolder); !folder.empty()) add_once(folders, folder);
    }
  }
  return folders;
}

const strings& layout_reader::entries(const std::string& folder) {
  const auto [slot, is_new] = entries_.try_emplace(folder);
  if (is_new) {
    slot->second = os::folder_entries(folder);
    std::erase_if(slot->second, [](const std::string& name) { return !is_of_interest(name); });
    std::sort(slot->second.begin(), slot->second.end());
  }
  return slot->second;
}

std::vector<found_toolkit> layout_reader::at(const std::string& folder) {
  std::vector<found_toolkit> found;
  if (real(folder).empty()) return found;
  for (const std::string& candidate : existing({real(folder)}, library_subfolders_)) {
    const auto [slot, is_new] = toolkits_.try_emplace(candidate);
    if (is_new) {
      std::set<int> majors;
      for (const std::string& name : entries(candidate)) {
        const std::vector<int> version = file_version("nvrtc", name, host_.system);
        if (!version.empty() && os::is_regular_file(concat(candidate, '/', name))) majors.insert(version[0]);
      }
      for (const int major : majors) slot->second.push_back(describe(candidate, major));
    }
    append(found, slot->second);
  }
  return found;
}

void layout_reader::descend(const std::string& folder, int depth, strings& visited,
                            std::vector<found_toolkit>& found) {
  if (folder.empty() || contains(visited, folder)) return;
  visited.push_back(folder);
  append(found, at(folder));
  if (depth == 0) return;
  for (const std::string& name : entries(folder)) {
    if (leads_to_toolkits(name)) descend(real(concat(folder, '/', name)), depth - 1, visited, found);
  }
}

std::vector<found_toolkit> layout_reader::at_or_below(const std::string& folder) {
  std::vector<found_toolkit> found;
  // The deepest layout is /opt/nvidia/hpc_sdk/Linux_x86_64/25.3/cuda/12.8.
  strings visited;
  descend(real(folder), 6, visited, found);
  return found;
}

std::vector<found_toolkit> layout_reader::around(const std::string& path) {
  if (os::real_path(path).empty()) return {};
  std::string folder = os::absolute_path(path);
  std::vector<found_toolkit> found = at(folder);
  while (found.empty() && is_inside_a_toolkit(folder)) found = at(folder = parent_of(folder));
  if (found.empty()) found = at_or_below(folder);
  if (!found.empty()) return found;
  for (const std::string& name : os::folder_entries(path)) append(found, at(concat(path, '/', name)));
  return found;
}

// Three layouts spread one toolkit over several roots.
strings layout_reader::sibling_roots(const std::string& root) {
  const std::string parent = parent_of(root);
  strings roots;
  if (leaf_of(root) == "cuda_nvrtc") {  // CUDA 12's wheels: a folder each, perhaps beside CUDA 13's.
    for (const std::string& name : entries(parent)) {
      if (!name.starts_with("cu1")) roots.push_back(concat(parent, '/', name));
    }
  } else if (leaf_of(parent) == "cuda") {  // The HPC SDK.
    roots.push_back(concat(parent_of(parent), "/math_libs/", leaf_of(root)));
  } else if (parent.ends_with("/nix/store")) {  // A store path each; the loader's path says which belong.
    for (const std::string& folder : host_.path_list("LD_LIBRARY_PATH")) {
      if (parent_of(parent_of(folder)) == parent) roots.push_back(parent_of(folder));
    }
  }
  return roots;
}

std::string layout_reader::find_library(const strings& folders, std::string_view name, int suffix,
                                        bool or_newer) {
  std::string found;
  int best = 0;
  for (const std::string& folder : folders) {
    // Sorted names put libcublas.so.12, the name that others link, before libcublas.so.12.4.5.8.
    for (const std::string& file : entries(real(folder))) {
      const std::vector<int> version = file_version(name, file, host_.system);
      if (version.empty() || version[0] < suffix) continue;
      const std::string path = concat(folder, '/', file);
      if (!os::is_regular_file(path)) continue;
      if (version[0] > best && (or_newer || version[0] == suffix)) {
        best = version[0];
        found = path;
      }
    }
  }
  return found;
}

// The builtins carry the minor version. If an upgrade left several, NVRTC's full name picks among them.
void layout_reader::find_builtins(const std::string& folder, found_toolkit& kit) {
  std::map<int, std::string> by_minor;
  for (const std::string& file : entries(folder)) {
    const std::vector<int> version = file_version("nvrtc-builtins", file, host_.system);
    const std::string path = concat(folder, '/', file);
    if (version.size() >= 2 && version[0] == kit.version.major && os::is_regular_file(path)) {
      by_minor.emplace(version[1], path);
    }
  }
  const auto full = file_version("nvrtc", leaf_of(os::real_path(kit.libraries["nvrtc"])), host_.system);
  if (full.size() > 2) {
    kit.version.minor = full[1];
  } else if (!by_minor.empty()) {
    kit.version.minor = by_minor.rbegin()->first;
  }
  kit.builtins = by_minor[kit.version.minor];
}

found_toolkit layout_reader::describe(const std::string& folder, int major) {
  found_toolkit kit;
  kit.version.major = major;
  const auto subfolder = std::find_if(library_subfolders_.begin(), library_subfolders_.end(),
                                      [&](const std::string& ending) { return folder.ends_with(ending); });
  const std::string root = folder.substr(0, folder.size() - subfolder->size());
  kit.root = leaf_of(root) == "cuda_nvrtc" ? parent_of(root) : root;

  strings roots = sibling_roots(root);
  roots.insert(roots.begin(), root);
  strings folders = existing(roots, library_subfolders_);
  folders.insert(folders.begin(), folder);
  folders.push_back(root + "/extras/CUPTI/lib64");
  kit.libraries["nvrtc"] = find_library({folder}, "nvrtc", major, false);
  find_builtins(folder, kit);
  if (kit.builtins.empty()) kit.defect = concat("NVRTC's builtins library is missing from ", folder);
  if (kit.version < oldest_supported) return kit;

  for (const library_kind& kind : library_kinds()) {
    // Windows numbers CUPTI by year.
    const bool dated = host_.system == platform::windows && kind.name == "cupti";
    const std::string path =
        find_library(folders, kind.name, kind.suffix[major > 12], kit.version > newest_known || dated);
    if (!path.empty()) kit.libraries.emplace(kind.name, path);
  }

  kit.include_folders = header_folders(existing(roots, include_subfolders_));
  kit.program_folders = existing(roots, {"/bin"});
  return kit;
}

}  // namespace cupric::detail::toolkit
