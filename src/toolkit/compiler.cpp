#include "toolkit/compiler.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "base/environment.hpp"
#include "base/lock.hpp"
#include "base/log.hpp"
#include "cupric/error.hpp"
#include "toolkit/driver.hpp"

namespace cupric::detail::toolkit {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> roots() {
  std::vector<fs::path> found;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
    if (const auto root = os::environment(variable)) found.emplace_back(*root);
  }
  std::istringstream path(os::environment("PATH").value_or(""));
  std::error_code ignored;
  for (std::string folder; std::getline(path, folder, ':');) {
    const fs::path nvcc = fs::canonical(fs::path(folder) / "nvcc", ignored);
    if (!nvcc.empty()) found.push_back(nvcc.parent_path().parent_path());
  }
  found.emplace_back("/usr/local/cuda");
  return found;
}

os::shared_library load_first(const fs::path& folder, std::string_view prefix) {
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder, ignored)) {
    if (file.path().filename().string().starts_with(prefix)) return os::shared_library(file.path());
  }
  return {};
}

compiler find(compute_capability capability) {
  const std::vector<fs::path> candidates = roots();
  for (const fs::path& root : candidates) {
    for (const char* folder : {"lib64", "lib"}) {
      load_first(root / folder, "libnvrtc-builtins.so.");
      compiler found;
      found.library = load_first(root / folder, "libnvrtc.so.");
      log(topic::toolkit, (root / folder).string(), found.library ? ": has NVRTC" : ": no NVRTC");
      if (!found.library) continue;
      int major = 0, minor = 0;
      found.library.function<int(int*, int*)>("nvrtcVersion")(&major, &minor);
      found.version = 1000 * major + 10 * minor;
      found.target = concat("sm_", capability.major, capability.minor);
      found.include_folders = {root / "include", root / "include/cccl"};
      found.program_folders = {root / "bin"};
      return found;
    }
  }
  const std::vector<std::string> names(candidates.begin(), candidates.end());
  throw toolkit_error(concat("NVRTC is in none of ", join(names, ", "), "; set CUDA_HOME to a CUDA toolkit"));
}

}  // namespace

const compiler& compiler_for_capability(compute_capability capability) {
  const library_lock lock;
  static auto& chosen = *new std::map<compute_capability, compiler>;
  const auto known = chosen.find(capability);
  return known != chosen.end() ? known->second : chosen[capability] = find(capability);
}

const compiler& compiler_for_card(int index) {
  return compiler_for_capability(driver().cards.at(index).capability);
}

}  // namespace cupric::detail::toolkit
