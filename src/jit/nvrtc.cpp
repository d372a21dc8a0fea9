#include "jit/nvrtc.hpp"

#include <memory>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "jit/embedded_headers.hpp"

namespace cupric::detail::jit {
namespace {

class compilation {
 public:
  compilation(const toolkit::compiler& compiler, const program& code) : compiler_(compiler) {
    std::vector<const char*> names, texts;
    for (const embedded_header& header : embedded_headers()) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    checked("nvrtcCreateProgram", &native_, code.source.c_str(), "generated.cu",
            static_cast<int>(names.size()), texts.data(), names.data());
  }
  ~compilation() { call("nvrtcDestroyProgram", &native_); }
  compilation(const compilation&) = delete;
  compilation& operator=(const compilation&) = delete;

  bool compile(const std::vector<std::string>& options) {
    std::vector<const char*> pointers;
    pointers.reserve(options.size());
    for (const std::string& option : options) pointers.push_back(option.c_str());
    return call("nvrtcCompileProgram", native_, static_cast<int>(pointers.size()), pointers.data()) == 0;
  }

  /// `what` is CUBIN, PTX or ProgramLog. Text ends with a null character.
  std::string output(std::string_view what) const {
    std::size_t size = 0;
    checked(concat("nvrtcGet", what, "Size").c_str(), native_, &size);
    std::string bytes(size, '\0');
    checked(concat("nvrtcGet", what).c_str(), native_, bytes.data());
    return bytes;
  }

 private:
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    auto* function = compiler_.library.function<int(Arguments...)>(name);
    return function ? function(arguments...) : -1;
  }

  template <class... Arguments>
  void checked(const char* name, Arguments... arguments) const {
    if (const int status = call(name, arguments...)) {
      throw toolkit_error(
          concat(name, " failed with status ", status, "; check the toolkit with `cupric doctor`"));
    }
  }

  const toolkit::compiler& compiler_;
  void* native_ = nullptr;
};

}  // namespace

std::string run_nvrtc(const toolkit::compiler& compiler, const program& code) {
  std::vector<std::string> options{"--gpu-architecture=" + compiler.target, "--std=c++20"};
  // NVRTC's own cache would start the driver, and we have one.
  if (compiler.version >= 12090) options.emplace_back("--no-cache");
  options.insert(options.end(), code.options.begin(), code.options.end());

  compilation job(compiler, code);
  if (!job.compile(options)) {
    throw compile_error(concat("NVRTC could not compile ", code.name, " for ", compiler.target, ":\n",
                               job.output("ProgramLog").c_str()));
  }
  return job.output(compiler.target.starts_with("sm_") ? "CUBIN" : "PTX");
}

}  // namespace cupric::detail::jit
