// Recognises toolkits on disk by their file names, without loading anything.
#pragma once

#include <map>

#include "toolkit/discover/discovery.hpp"

namespace cupric::detail::toolkit {

class layout_reader {
 public:
  explicit layout_reader(const machine& host);

  /// The toolkits whose root or library folder is `folder`.
  std::vector<found_toolkit> at(const std::string& folder);
  /// Those too that lie below it, in folders with the names that installers give them.
  std::vector<found_toolkit> at_or_below(const std::string& folder);
  /// For a path that a user gave, which may also be some levels too high or too low.
  std::vector<found_toolkit> around(const std::string& path);

 private:
  /// Without links, or empty if it is not a folder.
  const std::string& real(const std::string& folder);
  strings existing(const strings& roots, const strings& subfolders);
  const strings& entries(const std::string& folder);
  void descend(const std::string& folder, int depth, strings& visited, std::vector<found_toolkit>& found);
  strings sibling_roots(const std::string& root);
  std::string find_library(const strings& folders, std::string_view name, int suffix, bool or_newer);
  void find_builtins(const std::string& folder, found_toolkit& kit);
  found_toolkit describe(const std::string& folder, int major);

  const machine& host_;
  /// Below a root, the most specific first.
  strings library_subfolders_;
  strings include_subfolders_;
  std::map<std::string, std::string> real_folders_;
  std::map<std::string, strings> entries_;
  std::map<std::string, std::vector<found_toolkit>> toolkits_;
};

}  // namespace cupric::detail::toolkit
