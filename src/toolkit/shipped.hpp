// Kernels that were compiled ahead of time and came with the program, so that a card needs no toolkit.
#pragma once

#include <string>
#include <vector>

#include "toolkit/compiler.hpp"

namespace cupric::detail::toolkit {

/// A folder of kernels for one architecture.
struct shipped_set {
  std::string folder;
  std::string target;
  int cuda_major = 0;
  std::string library_version;
};

/// The sets below a folder that `cupric precompile` filled, sorted by name.
std::vector<shipped_set> shipped_sets_in(const std::string& root);
/// Where below such a folder this compiler's kernels belong.
std::string shipped_folder_for(const std::string& root, const compiler& maker);

bool has_shipped_kernels();
/// This program's sets that a card and its driver can load, from any version of cupric.
std::vector<shipped_set> shipped_sets_for_card(int index);

/// Throws `toolkit_error` unless the card has shipped kernels from this version of cupric, or a compiler.
void require_kernels_for_card(int index);
/// For a kernel that was not shipped. Its `toolkit_error` also says which kernels were.
const compiler& compiler_for_unshipped(int index, const std::string& kernel);

}  // namespace cupric::detail::toolkit
