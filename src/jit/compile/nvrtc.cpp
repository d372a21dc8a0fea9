#include "jit/compile/nvrtc.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/os/environment.hpp"
#include "base/os/files.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "jit/compile/ptx.hpp"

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
    "iterator", "memory", "numeric", "random", "stdexcept", "string", "tuple", "vector"};
// clang-format on

bool is_assert_header(std::string_view name) { return name == "cassert" || name == "assert.h"; }

/// Early releases of libcu++ include their own parts by standard names, as in `#include "cstddef"`, and NVRTC
/// would give them our stand-ins. There this folder, `cuda/std`, answers to the names that it has instead.
std::string early_libcudacxx(const toolkit::compiler& compiler) {
  for (const std::string& folder : compiler.include_folders) {
    if (compiler.version < 12060 && os::is_regular_file(folder + "/cuda/std/cstddef"))
      return folder + "/cuda/std";
  }
  return "";
}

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
    const std::string libcudacxx = code.is_users ? early_libcudacxx(compiler) : "";
    for (const char* name : std::span(stand_ins).first(code.is_users ? stand_ins.size() : 0)) {
      if (!libcudacxx.empty() && !is_assert_header(name) &&
          os::is_regular_file(concat(libcudacxx, '/', name)))
        continue;
      names.push_back(name);
      texts.push_back(is_assert_header(name) ? "#include \"device/language/assert.cuh\"" : "");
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
    const os::c_locale_scope plain_numbers;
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

compiled compile_with(const toolkit::compiler& compiler, const program& code,
                      const std::vector<std::string>& options) {
  compilation job(compiler, code);
  if (!code.entry.empty()) job.want_symbol(code.entry);
  if (!job.compile(options)) {
    throw compile_error(concat(
        "NVRTC could not compile ", code.name, " for ", compiler.target, ":\n", job.text("ProgramLog"),
        code.is_users ? "On the GPU, device code sees only what CUPRIC_DEVICE_CODE and embedded .cuh files "
                        "define, and a small part of the standard library."
                      : "",
        code.is_users && compiler.include_folders.empty()
            ? " This toolkit has no headers, such as CUB's; `cupric toolkit install` brings them."
            : ""));
  }
  return {.image = job.output(options[0].find("=sm_") != std::string::npos ? "CUBIN" : "PTX"),
          .symbol = code.entry.empty() ? code.name : job.symbol(code.entry),
          .ptx = job.text("PTX"),
          .log = job.text("ProgramLog")};
}

/// NVRTC takes PTX only as inline assembly, so this closes the function around it and opens another.
program assembling(const program& code, std::string_view ptx) {
  const std::string_view body = ptx.substr(ptx.find('\n', ptx.find(".address_size")));
  return {.name = code.name,
          .source = concat("extern \"C\" __global__ void cupric_prologue() { asm volatile(",
                           quoted_literal(concat("}", body, "\n.func cupric_epilogue() {")), "); }\n")};
}

}  // namespace

bool has_empty_stand_in(std::string_view header) {
  return !is_assert_header(header) && std::ranges::find(stand_ins, header) != stand_ins.end();
}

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
  if (const std::string folder = early_libcudacxx(compiler); !folder.empty())
    options.push_back("--include-path=" + folder);
  return options;
}

compiled run_nvrtc(const toolkit::compiler& compiler, const program& code, bool verbose) {
  std::vector<std::string> options = options_for(compiler, code);
  if (verbose) options.emplace_back("--ptxas-options=--verbose");
  compiled result = compile_with(compiler, code, options);
  if (!code.is_users) return result;
  std::string repaired = code.is_module ? result.ptx : without_unused_arrays(result.ptx, result.symbol);
  if (compiler.capability.major >= 9) repaired = without_chained_extremes(repaired);
  if (repaired == result.ptx) return result;
  if (compiler.target.starts_with("sm_")) {
    // The PTX has its own table of files.
    *std::ranges::find(options, "--generate-line-info") = "--ptxas-options=--generate-line-info";
    compiled assembled = compile_with(compiler, assembling(code, repaired), options);
    result.image = std::move(assembled.image);
    result.log = std::move(assembled.log);
  } else {
    result.image = repaired + '\0';
  }
  result.ptx = std::move(repaired);
  return result;
}

std::string relocatable_ptx(const toolkit::compiler& compiler, const program& code) {
  std::vector<std::string> options = options_for(compiler, code);
  options[0] = concat("--gpu-architecture=compute", compiler.target.substr(compiler.target.find('_')));
  options.emplace_back("--relocatable-device-code=true");
  return compile_with(compiler, code, options).ptx;
}

}  // namespace cupric::detail::jit
