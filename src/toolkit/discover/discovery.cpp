#include "toolkit/discover/discovery.hpp"

#include "base/log.hpp"
#include "base/os/files.hpp"
#include "cupric/error.hpp"
#include "toolkit/discover/layouts.hpp"
#include "toolkit/install/store.hpp"

namespace cupric::detail::toolkit {
namespace {

class search {
 public:
  search(const machine& host, snapshot& result) : host_(host), reader_(host), result_(result) {}

  void in_store() {
    try {
      const store own(host_);
      const std::vector<stored_toolkit> installed = own.toolkits();
      if (installed.empty()) record({own.folder(), "cupric's store"}, {});
      for (const stored_toolkit& stored : installed) {
        std::vector<found_toolkit> found = reader_.at_or_below(stored.contents);
        for (found_toolkit& kit : found) adopt(kit, stored);
        record({stored.folder, "cupric's store"}, found);
      }
    } catch (const toolkit_error& unusable) {
      result_.notes.emplace_back(unusable.what());
    }
  }

  void at_pin(toolkit_pin& pin) {
    const std::string path = host_.tidy_path(pin.text);
    pin.roots = record({path, "the pin"}, reader_.around(path));
  }

  void at_variables() {
    for (const char* name :
         {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "NVHPC_CUDA_HOME", "EBROOTCUDA", "NVHPC_ROOT"}) {
      const auto value = host_.variable(name);
      if (!value) continue;
      const std::string path = host_.tidy_path(*value);
      const std::string setting = concat(name, " is \"", host_.variables.at(name), '"');
      const strings roots = record({path, name}, reader_.around(path), true);
      if (roots.empty()) {
        const char* fault = os::real_path(path).empty() ? "does not exist" : "holds no NVRTC";
        result_.notes.push_back(concat(setting, ", which ", fault, "; correct it or unset it"));
      } else if (name != std::string_view("NVHPC_ROOT") && os::real_path(path) != os::real_path(roots[0])) {
        result_.notes.push_back(
            concat(setting, ", not a toolkit's root, but cupric found ", roots[0], " from there"));
      }
    }
  }

  void in_environments() {
    for (const char* name : {"CONDA_PREFIX", "VIRTUAL_ENV"}) {
      if (const auto value = host_.variable(name)) below(host_.tidy_path(*value), name);
    }
    for (const std::string& folder : host_.path_list("PYTHONPATH")) below(folder + "/nvidia", "PYTHONPATH");
    const bool wsl = host_.is_wsl();
    for (const std::string& folder : host_.path_list("PATH")) {
      // WSL appends Windows' own PATH, whose folders are slow to read and hold no Linux library.
      if (wsl && folder.starts_with(host_.root + "/mnt/")) continue;
      if (os::is_program(folder + "/nvcc")) {
        record({folder + "/nvcc", "PATH"}, reader_.around(os::real_path(folder + "/nvcc")));
      }
      if (leaf_of(folder) == "bin") below(parent_of(folder), "PATH");
    }
    for (const place& folder : host_.loader_folders()) {
      // A wheel's folder on the path stands for all the wheels beside it.
      const std::string wheels = parent_of(parent_of(folder.path));
      record(folder, leaf_of(wheels) == "nvidia" ? reader_.at_or_below(wheels) : reader_.at(folder.path));
    }
  }

  void in_usual_places() {
    const char* source = "a usual place";
    if (host_.system == platform::windows) {
      for (const auto& [name, value] : host_.variables) {
        if (name.starts_with("CUDA_PATH_V")) below(host_.tidy_path(value), name);
      }
      const std::string programs = host_.variable("ProgramFiles").value_or("C:/Program Files");
      below(host_.tidy_path(programs) + "/NVIDIA GPU Computing Toolkit/CUDA", source);
      return;
    }
    for (const char* folder : {"/usr/local", "/opt", "/usr"}) below(host_.root + folder, source);
    if (const auto home = host_.variable("HOME")) below(*home + "/.local", source);
  }

 private:
  // Paths go through the store's link, so they stay good when an install replaces what is behind it.
  static void adopt(found_toolkit& kit, const stored_toolkit& stored) {
    const auto relink = [&](std::string& path) {
      if (path.starts_with(stored.contents)) path.replace(0, stored.contents.size(), stored.folder);
    };
    for (auto& library : kit.libraries) relink(library.second);
    for (std::string& folder : kit.include_folders) relink(folder);
    for (std::string& folder : kit.program_folders) relink(folder);
    relink(kit.builtins);
    kit.root = stored.folder;
    kit.in_store = true;
  }

  void below(const std::string& folder, const std::string& source) {
    if (folder.empty() || contains(descended_, folder)) return;
    descended_.push_back(folder);
    record({folder, source}, reader_.at_or_below(folder));
  }

  // Returns the roots. Several paths often lead to one toolkit, which its real NVRTC file identifies.
  strings record(const place& where, const std::vector<found_toolkit>& found, bool named = false) {
    strings roots, verdicts;
    for (const found_toolkit& kit : found) {
      const std::size_t index = identify(kit, where.source);
      found_toolkit& known = result_.toolkits[index];
      if (named && !known.named && !known.in_store) known.source = where.source;
      known.named = known.named || named;
      add_once(roots, known.root);
      add_once(verdicts, concat("CUDA ", known.version, " at ", known.root));
    }
    const char* nothing = found.empty() && os::is_folder(where.path) ? "no NVRTC" : "no such folder";
    result_.searched.push_back({where, found.empty() ? nothing : join(verdicts, ", ")});
    log(topic::toolkit, where.path, " (", where.source, "): ", result_.searched.back().verdict);
    return roots;
  }

  std::size_t identify(const found_toolkit& kit, const std::string& source) {
    const std::string file = os::real_path(kit.libraries.at("nvrtc"));
    const std::size_t index = std::find(files_.begin(), files_.end(), file) - files_.begin();
    if (index == files_.size()) {
      files_.push_back(file);
      result_.toolkits.push_back(kit);
      result_.toolkits.back().source = source;
      return index;
    }
    // A folder of links may show only part of the toolkit that it links to.
    found_toolkit& known = result_.toolkits[index];
    if (known.builtins.empty() || kit.libraries.size() > known.libraries.size()) {
      found_toolkit fuller = kit;
      fuller.source = known.source;
      fuller.named = known.named;
      if (result_.pin)
        std::replace(result_.pin->roots.begin(), result_.pin->roots.end(), known.root, kit.root);
      if (!known.in_store) known = fuller;
    }
    return index;
  }

  const machine& host_;
  layout_reader reader_;
  snapshot& result_;
  strings files_;
  strings descended_;
};

}  // namespace

snapshot discover(const machine& host) { return discover(host, read_pin(host)); }

snapshot discover(const machine& host, std::optional<toolkit_pin> pin) {
  const timed_step timing("the search");
  snapshot result;
  result.jetson = host.is_jetson();
  result.pin = std::move(pin);
  search look(host, result);
  look.in_store();
  if (result.pin && !result.pin->version) look.at_pin(*result.pin);
  look.at_variables();
  look.in_environments();
  look.in_usual_places();
  for (const std::string& note : result.notes) log(topic::toolkit, note);
  return result;
}

}  // namespace cupric::detail::toolkit
