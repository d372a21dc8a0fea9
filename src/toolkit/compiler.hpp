// The NVRTC that compiles for a card, and the libraries of the same toolkit.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/shared_library.hpp"
#include "cupric/device.hpp"

namespace cupric::detail::toolkit {

struct compiler {
  /// NVRTC, with its builtins already loaded.
  os::shared_library library;
  /// 1000 * major + 10 * minor, as CUDA counts.
  int version = 0;
  /// `sm_90` for machine code, or `compute_90` for PTX that the driver compiles.
  std::string target;
  /// The toolkit's headers and programs, where it has them.
  std::vector<std::string> include_folders;
  std::vector<std::string> program_folders;
  /// Of the card, which may be newer than `target`.
  compute_capability capability;
  /// The card's name, or empty if it is not on this machine.
  std::string card = {};
};

/// For a card of this machine. Throws `toolkit_error` with cause and cure.
const compiler& compiler_for_card(int index);

/// For a card that need not be here, so it never touches the driver. Throws `toolkit_error`.
const compiler& compiler_for_capability(compute_capability capability);

struct linker {
  /// nvJitLink.
  os::shared_library library;
  /// The path of libcudadevrt.
  std::string device_runtime;
};

/// From the same toolkit. Throws `toolkit_error` with the command that installs what is missing.
linker linker_for(const compiler& with);

/// A vendor library of the toolkit that serves this machine's cards, by a name of `library_kinds()`, in any
/// case: "cublas", "nvJitLink". Throws `toolkit_error` with the command that installs it.
const os::shared_library& library(std::string_view name);

}  // namespace cupric::detail::toolkit
