#include "toolkit/discover/nvrtc.hpp"

#include "base/log.hpp"

namespace cupric::detail::toolkit {
namespace {

std::string query_nvrtc(const loaded_nvrtc& nvrtc, found_toolkit& kit) {
  if (!nvrtc.builtins) return concat("NVRTC's builtins do not load (", nvrtc.builtins.problem(), ')');
  if (!nvrtc.library) return concat("NVRTC does not load (", nvrtc.library.problem(), ')');
  auto* get_version = nvrtc.library.function<int(int*, int*)>("nvrtcVersion");
  auto* get_count = nvrtc.library.function<int(int*)>("nvrtcGetNumSupportedArchs");
  auto* get_list = nvrtc.library.function<int(int*)>("nvrtcGetSupportedArchs");
  release version;
  int count = 0;
  if (!get_version || !get_count || !get_list || get_version(&version.major, &version.minor) != 0 ||
      get_count(&count) != 0 || count <= 0) {
    return concat(kit.libraries.at("nvrtc"), " is not a working NVRTC");
  }
  if (version != kit.version)
    return concat("NVRTC is version ", version, " but its builtins are ", kit.version);

  std::vector<int> numbers(count);
  get_list(numbers.data());
  kit.capabilities.emplace();
  for (const int number : numbers) kit.capabilities->push_back({number / 10, number % 10});
  return {};
}

}  // namespace

// Some builds of NVRTC do not look beside themselves for their builtins, but accept a loaded copy.
loaded_nvrtc::loaded_nvrtc(found_toolkit& kit) : builtins(kit.builtins), library(kit.libraries.at("nvrtc")) {
  kit.defect = query_nvrtc(*this, kit);
  log(topic::toolkit, kit.libraries.at("nvrtc"), ": ", kit.defect.empty() ? "loaded" : kit.defect);
}

void loaded_nvrtc::unload() {
  library.unload();
  builtins.unload();
}

std::string newest_target(const found_toolkit& kit) {
  return target_name("sm", std::ranges::max(*kit.capabilities));
}

std::string try_compiling(const os::shared_library& nvrtc, const std::string& target) try {
  nvrtc_program program(
      nvrtc, "extern \"C\" __global__ void probe(float* x) { x[threadIdx.x] = sinf(x[0]); }", "probe.cu");
  strings options{"--gpu-architecture=" + target};
  release version;
  nvrtc.function<int(int*, int*)>("nvrtcVersion")(&version.major, &version.minor);
  // NVRTC's own cache would open the driver, and a hit would prove nothing.
  if (version >= release{12, 9}) options.emplace_back("--no-cache");
  const int status = program.compile(options);
  if (status == 0) return {};
  return concat("NVRTC failed with status ", status, " for ", target, ": ",
                join(split(program.text("ProgramLog"), '\n'), " "));
} catch (const toolkit_error&) {
  return "NVRTC could not create a program";
}

}  // namespace cupric::detail::toolkit
