#include "jit/compile/linker.hpp"

#include "base/os/environment.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "toolkit/strings.hpp"

namespace cupric::detail::jit {
namespace {

/// Owns an `nvJitLinkHandle`.
class link_job {
 public:
  link_job(const os::shared_library& library, int version, const std::vector<std::string>& options)
      : library_(library), major_(version / 1000) {
    const std::vector<const char*> pointers = c_strings(options);
    if (const int status = call("Create", &native_, static_cast<unsigned>(options.size()), pointers.data()))
      throw toolkit_error(concat("nvJitLinkCreate failed with status ", status, " for ", options[0],
                                 "; check the toolkit with `cupric doctor`"));
  }
  ~link_job() { call("Destroy", &native_); }
  link_job(const link_job&) = delete;
  link_job& operator=(const link_job&) = delete;

  bool link(const std::string& ptx, const std::string& archive) const {
    constexpr int ptx_input = 2, library_input = 6;
    const os::c_locale_scope c_locale;
    return call("AddData", native_, ptx_input, ptx.c_str(), ptx.size() + 1, "generated.ptx") == 0 &&
           call("AddFile", native_, library_input, archive.c_str()) == 0 && call("Complete", native_) == 0;
  }

  /// `kind` is LinkedCubin, InfoLog or ErrorLog.
  std::string output(std::string_view kind) const {
    std::size_t size = 0;
    call(concat("Get", kind, "Size"), native_, &size);
    std::string bytes(size, '\0');
    if (size > 0) call(concat("Get", kind), native_, bytes.data());
    return bytes;
  }

  std::string text(std::string_view kind) const {
    const std::string bytes = output(kind);
    return bytes.substr(0, bytes.find('\0'));
  }

 private:
  template <class... Arguments>
  int call(std::string_view name, Arguments... arguments) const {
    // Every release has the symbols of its major version's first, but not all have the plain names.
    auto* function =
        library_.function<int(Arguments...)>(concat("__nvJitLink", name, '_', major_, "_0").c_str());
    return function ? function(arguments...) : -1;
  }

  const os::shared_library& library_;
  int major_;
  void* native_ = nullptr;
};

}  // namespace

bool needs_device_runtime(std::string_view output) {
  // From CUDA 13 on, NVRTC declares the device runtime only for relocatable code.
  return toolkit::has_substring(output, "__cudaCDP", "device-side kernel launch", "identifier \"cuda",
                                "Unresolved extern function 'cuda", "requires separate compilation");
}

void link_device_runtime(const toolkit::compiler& compiler, const program& code, compiled& relocatable,
                         bool verbose) {
  const auto without_linker = [&](std::string_view cause) {
    return toolkit_error(concat(code.name, " launches kernels, so it must be linked, but ", cause));
  };
  if (!compiler.target.starts_with("sm_"))
    throw without_linker(
        concat("this toolkit is too old for ", compiler.card, "; run `cupric toolkit install`"));
  // It aborts the process when it reads libcudadevrt.
  if (compiler.version < 12010)
    throw without_linker(
        "the nvJitLink of CUDA 12.0 cannot; run `cupric toolkit install 12.9` and set CUPRIC_TOOLKIT to "
        "12.9");
  toolkit::linker linker;
  try {
    linker = toolkit::linker_for(compiler);
  } catch (const toolkit_error& missing) {
    throw without_linker(missing.what());
  }
  std::vector<std::string> options{"-arch=" + target_for(compiler, code), "-lineinfo"};
  if (compiler.version >= 12090) options.emplace_back("-no-cache");
  if (!code.contract) options.emplace_back("-Xptxas=--fmad=false");
  if (verbose) options.insert(options.end(), {"-verbose", "-Xptxas=--verbose"});
  const link_job job(linker.library, compiler.version, options);
  if (!job.link(relocatable.ptx, linker.device_runtime)) {
    throw compile_error(concat("nvJitLink could not link ", code.name, " for ", describe_target(compiler),
                               ":\n", job.text("ErrorLog"),
                               "A kernel that another launches must be defined in device code too."));
  }
  relocatable.image = job.output("LinkedCubin");
  relocatable.log = job.text("InfoLog");
}

}  // namespace cupric::detail::jit
