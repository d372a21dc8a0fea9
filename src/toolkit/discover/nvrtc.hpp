// Loads a toolkit's NVRTC, checks that it works, and wraps its C interface.
#pragma once

#include "base/os/environment.hpp"
#include "base/os/shared_library.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "toolkit/discover/discovery.hpp"

namespace cupric::detail::toolkit {

struct loaded_nvrtc {
  os::shared_library builtins;
  os::shared_library library;

  /// Records in `kit` what only loading tells: its `capabilities`, or a `defect`.
  explicit loaded_nvrtc(found_toolkit& kit);
  void unload();
};

/// Owns an `nvrtcProgram`. A failed call throws `toolkit_error`, except for `compile`.
class nvrtc_program {
 public:
  nvrtc_program(const os::shared_library& nvrtc, const char* source, const char* file,
                const std::vector<const char*>& header_names = {},
                const std::vector<const char*>& header_texts = {})
      : nvrtc_(nvrtc) {
    checked("nvrtcCreateProgram", &native_, source, file, static_cast<int>(header_names.size()),
            header_texts.data(), header_names.data());
  }
  ~nvrtc_program() { call("nvrtcDestroyProgram", &native_); }
  nvrtc_program(const nvrtc_program&) = delete;
  nvrtc_program& operator=(const nvrtc_program&) = delete;

  void add_name_expression(const std::string& name) {
    checked("nvrtcAddNameExpression", native_, name.c_str());
  }

  std::string lowered_name(const std::string& name) const {
    const char* lowered = nullptr;
    checked("nvrtcGetLoweredName", native_, name.c_str(), &lowered);
    return lowered;
  }

  /// Returns NVRTC's status.
  int compile(const strings& options) {
    const std::vector<const char*> pointers = c_strings(options);
    const os::c_locale_scope c_locale;
    return call("nvrtcCompileProgram", native_, static_cast<int>(options.size()), pointers.data());
  }

  /// `kind` is CUBIN, PTX or ProgramLog. Text ends with a null character.
  std::string output(std::string_view kind) const {
    std::size_t size = 0;
    checked(concat("nvrtcGet", kind, "Size").c_str(), native_, &size);
    std::string bytes(size, '\0');
    checked(concat("nvrtcGet", kind).c_str(), native_, bytes.data());
    return bytes;
  }

  std::string text(std::string_view kind) const {
    const std::string bytes = output(kind);
    return bytes.substr(0, bytes.find('\0'));
  }

 private:
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    auto* function = nvrtc_.function<int(Arguments...)>(name);
    return function ? function(arguments...) : -1;
  }

  template <class... Arguments>
  void checked(const char* name, Arguments... arguments) const {
    if (const int status = call(name, arguments...))
      throw toolkit_error(
          concat(name, " failed with status ", status, "; check the toolkit with `cupric doctor`"));
  }

  const os::shared_library& nvrtc_;
  void* native_ = nullptr;
};

/// For a toolkit that has been loaded, when there is no card to compile for.
std::string newest_target(const found_toolkit& kit);

/// Compiles a small kernel. Returns what went wrong, or an empty string.
std::string try_compiling(const os::shared_library& nvrtc, const std::string& target);

}  // namespace cupric::detail::toolkit
