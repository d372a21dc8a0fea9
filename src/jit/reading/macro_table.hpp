// The macros that one compiler has at some point of the code.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "jit/reading/words.hpp"

namespace cupric::detail::jit::reading {

struct macro {
  place where;
  bool takes_arguments = false, is_variadic = false;
  std::vector<std::string_view> parameters;
  words body;
};

/// Either may be null.
bool are_same(const macro* a, const macro* b);

class macro_table {
 public:
  /// Sees each identifier with its arguments, before it is expanded, and may add to the output.
  using observer = std::function<void(word_span from_identifier, words& out)>;

  /// `storage` keeps the text of pasted tokens.
  explicit macro_table(std::deque<std::string>& storage) : storage_(&storage) {}

  /// From what follows `#define`.
  void define(word_span definition);
  void undefine(std::string_view name) { macros_.erase(name); }
  const macro* find(std::string_view name) const;

  void expand(word_span code, words& out, const observer& observe = {});
  /// From what follows the `#` of an `#if`, an `#ifdef` or one of their relatives.
  bool is_true(word_span directive);

 private:
  words substitute(const macro& used, std::vector<word_span> arguments, const observer& observe);
  void paste(words& onto, word_span more);

  std::deque<std::string>* storage_;
  std::map<std::string_view, macro> macros_;
  /// Those being expanded, which do not expand again.
  std::vector<const macro*> active_;
};

}  // namespace cupric::detail::jit::reading
