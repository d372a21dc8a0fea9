#include "toolkit/discover/nvrtc.hpp"

#include "base/log.hpp"
#include "base/os/environment.hpp"

namespace cupric::detail::toolkit {
namespace {

std::string interrogate(const loaded_nvrtc& nvrtc, found_toolkit& kit) {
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
  kit.defect = interrogate(*this, kit);
  log(topic::toolkit, kit.libraries.at("nvrtc"), ": ", kit.defect.empty() ? "loaded" : kit.defect);
}

void loaded_nvrtc::unload() {
  library.unload();
  builtins.unload();
}

std::string newest_target(const found_toolkit& kit) {
  return target_name("sm", std::ranges::max(*kit.capabilities));
}

std::string try_compiling(const os::shared_library& nvrtc, const std::string& target) {
  using names = const char* const*;
  auto* create =
      nvrtc.function<int(void**, const char*, const char*, int, names, names)>("nvrtcCreateProgram");
  auto* compile = nvrtc.function<int(void*, int, names)>("nvrtcCompileProgram");
  auto* log_size = nvrtc.function<int(void*, std::size_t*)>("nvrtcGetProgramLogSize");
  auto* get_log = nvrtc.function<int(void*, char*)>("nvrtcGetProgramLog");
  auto* destroy = nvrtc.function<int(void**)>("nvrtcDestroyProgram");
  const char* source = "extern \"C\" __global__ void probe(float* x) { x[threadIdx.x] = sinf(x[0]); }";
  void* program = nullptr;
  if (!create || !compile || !log_size || !get_log || !destroy ||
      create(&program, source, "probe.cu", 0, nullptr, nullptr) != 0) {
    return "NVRTC could not create a program";
  }

  const std::string architecture = "--gpu-architecture=" + target;
  std::vector<const char*> options{architecture.c_str()};
  release version;
  nvrtc.function<int(int*, int*)>("nvrtcVersion")(&version.major, &version.minor);
  // Its own cache would open the driver, and a hit would prove nothing.
  if (version >= release{12, 9}) options.push_back("--no-cache");

  std::string problem;
  const os::c_locale_scope plain_numbers;
  if (const int status = compile(program, static_cast<int>(options.size()), options.data()); status != 0) {
    std::size_t size = 0;
    log_size(program, &size);
    std::string text(size + 1, '\0');
    get_log(program, text.data());
    text.resize(text.find('\0'));
    problem =
        concat("NVRTC failed with status ", status, " for ", target, ": ", join(split(text, '\n'), " "));
  }
  destroy(&program);
  return problem;
}

}  // namespace cupric::detail::toolkit
