// Edits a copy of a file for the host's compiler. Every line keeps its number.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "jit/reading/words.hpp"
#include "stride_loops.hpp"

namespace cupric::detail::embed {

/// Quick, and errs towards yes.
bool may_need_adapting(std::string_view text);

class adapted_file {
 public:
  /// The text must outlive it.
  adapted_file(std::string path, std::string_view text);

  /// Replaces inline PTX and `<<<...>>>`, which a host's compiler cannot parse.
  void replace_cuda_syntax();
  /// In `CUPRIC_DEVICE_CODE`, and anywhere in an embedded file.
  void replace_stride_loops(const unit_names& unit, bool is_embedded);
  /// Makes the conditional at each line take the given branch, and tells the library so.
  void choose_branches(const std::map<int, int>& branches, const std::string& embedded_as);
  /// From an `#include`'s `"name"` or `<name>` to the path that it should have.
  void redirect_includes(const std::map<std::string, std::string>& paths);

  bool is_changed() const { return !edits_.empty(); }
  std::string text() const;

 private:
  using word_span = jit::reading::word_span;

  void replace(std::string_view old, std::string replacement);
  void replace_ptx(word_span code, std::size_t keyword);
  void replace_launch(word_span code, std::size_t opening);
  void add_prologue(const std::string& lines);

  std::string path_;
  std::string_view text_;
  jit::reading::words words_;
  /// By where the old text starts: its length, and the new.
  std::multimap<const char*, std::pair<std::size_t, std::string>> edits_;
  bool has_launches_ = false;
};

}  // namespace cupric::detail::embed
