#pragma once

#include <map>
#include <string>
#include <vector>

#include "toolkit/compiler.hpp"

namespace cupric::detail::jit {

/// Device code, which may include the embedded headers.
struct program {
  struct header {
    std::string name, text;
  };

  /// For logs and errors.
  std::string name;
  std::string source = {};
  /// An expression for the address of its kernel, unless that is an `extern "C"` one called `name`.
  std::string entry = {};
  bool contract = false;
  /// Its kernel waits for earlier ones itself, as device/kernels/launch_order.cuh describes.
  bool starts_early = false;
  /// It has code of the user's, which may include the toolkit's headers.
  bool is_users = false;
  std::vector<header> headers = {};
  /// For each variable of the user's, by its name here: a name for it that all programs agree on, or
  /// nothing if it is constant.
  std::map<std::string, std::string, std::less<>> variables = {};
  /// For a variable that only a compiler can see is one: the first source that has its word.
  std::map<std::string, std::string, std::less<>> owners_of_words = {};
};

struct compiled {
  /// What `cuModuleLoadData` takes.
  std::string image;
  /// The entry's symbol.
  std::string symbol;
  std::string ptx;
  std::string log;
};

/// Everything that NVRTC is told about a program, besides its text.
std::vector<std::string> options_for(const toolkit::compiler& compiler, const program& code);

/// Throws `compile_error` with NVRTC's log. A verbose log has each kernel's registers and memory.
compiled run_nvrtc(const toolkit::compiler& compiler, const program& code, bool verbose = false);

}  // namespace cupric::detail::jit
