#include "jit/nvrtc.hpp"

#include <array>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "jit/embedded_headers.hpp"

namespace cupric::detail::jit {
namespace {

// clang-format off
/// <cupric/kernel.hpp> has already declared what device/language/ offers of these. The later ones offer
/// nothing, but files often include them for the host's sake.
constexpr std::array stand_ins{
    "algorithm", "array", "assert.h", "bit", "cassert", "cfloat", "climits", "cmath", "complex", "concepts",
    "cstddef", "cstdint", "cstdio", "cstdlib", "cstring", "float.h", "limits", "limits.h", "math.h", "numbers",
    "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "type_traits", "utility",
    "chrono", "cuda_runtime.h", "cupric/cupric.hpp", "device_launch_parameters.h", "functional", "iostream",
    "memory", "numeric", "random", "stdexcept", "string", "tuple", "vector"};
// clang-format on

class compilation {
 public:
  compilation(const toolkit::compiler& compiler, const program& code) : compiler_(compiler) {
    std::vector<const char*> names, texts;
    for (const embedded_header& header : embedded_headers()) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    for (const program::header& header : code.headers) {
      names.push_back(header.name.c_str());
      texts.push_back(header.text.c_str());
    }
    for (const char* name : std::span(stand_ins).first(code.is_users ? stand_ins.size() : 0)) {
      names.push_back(name);
      texts.push_back(std::string_view(name).find("assert") == std::string_view::npos
                          ? ""
                          : "#include \"device/language/assert.cuh\"");
    }
    checked("nvrtcCreateProgram", &native_, code.source.c_str(), "generated.cu",
            static_cast<int>(names.size()), std::as_const(texts).data(), std::as_const(names).data());
  }
  ~compilation() { call("nvrtcDestroyProgram", &native_); }
  compilation(const compilation&) = delete;
  compilation& operator=(const compilation&) = delete;

  void want_symbol(const std::string& expression) {
    checked("nvrtcAddNameExpression", native_, expression.c_str());
  }

  std::string symbol(const std::string& expression) const {
    const char* lowered = nullptr;
    checked("nvrtcGetLoweredName", native_, expression.c_str(), &lowered);
    return lowered;
  }

  bool compile(const std::vector<std::string>& options) {
    std::vector<const char*> pointers;
    pointers.reserve(options.size());
    for (const std::string& option : options) pointers.push_back(option.c_str());
    return call("nvrtcCompileProgram", native_, static_cast<int>(pointers.size()),
                std::as_const(pointers).data()) == 0;
  }

  std::string text(std::string_view what) const {
    std::string bytes = output(what);
    return bytes.substr(0, bytes.find('\0'));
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

std::vector<std::string> options_for(const toolkit::compiler& compiler, const program& code) {
  std::vector<std::string> options{"--gpu-architecture=" + compiler.target, "--std=c++20",
                                   code.contract ? "--fmad=true" : "--fmad=false"};
  // NVRTC's own cache would start the driver, and we have one.
  if (compiler.version >= 12090) options.emplace_back("--no-cache");
  // Our own kernels use nothing that this leaves out, and compile sooner.
  if (!code.is_users && compiler.version >= 12040) options.emplace_back("--minimal");
  // Such PTX can name only `shared::cluster` in a bulk copy, which sm_120 turns into a system call.
  if (compiler.target == "compute_90" && compiler.capability.major >= 10)
    options.emplace_back("-DCUPRIC_COPYING_ARCH=800");
  if (!code.is_users) return options;
  options.emplace_back("--generate-line-info");
  options.emplace_back("--device-as-default-execution-space");
  // Warnings would bury an error, and the host compiler has already given them.
  options.emplace_back("--disable-warnings");
  for (const std::string& folder : compiler.include_folders) options.push_back("--include-path=" + folder);
  return options;
}

compiled run_nvrtc(const toolkit::compiler& compiler, const program& code, bool verbose) {
  std::vector<std::string> options = options_for(compiler, code);
  if (verbose) options.emplace_back("--ptxas-options=--verbose");
  compilation job(compiler, code);
  if (!code.entry.empty()) job.want_symbol(code.entry);
  if (!job.compile(options)) {
    throw compile_error(concat(
        "NVRTC could not compile ", code.name, " for ", compiler.target, ":\n", job.text("ProgramLog"),
        code.is_users ? "On the GPU, device code sees only what CUPRIC_DEVICE_CODE and embedded .cuh files "
                        "define, and a small part of the standard library."
                      : ""));
  }
  return {.image = job.output(compiler.target.starts_with("sm_") ? "CUBIN" : "PTX"),
          .symbol = code.entry.empty() ? code.name : job.symbol(code.entry),
          .ptx = job.text("PTX"),
          .log = job.text("ProgramLog")};
}

}  // namespace cupric::detail::jit
