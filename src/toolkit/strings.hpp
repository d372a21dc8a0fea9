// String and path helpers for reading variables, settings and file names.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail::toolkit {

using strings = std::vector<std::string>;

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

/// Whether any of the substrings occurs in the text.
template <class... Substrings>
bool has_substring(std::string_view text, const Substrings&... substrings) {
  return ((text.find(substrings) != text.npos) || ...);
}

inline void add_once(strings& list, std::string_view item) {
  if (!contains(list, item)) list.emplace_back(item);
}

/// Leaves out empty fields.
strings split(std::string_view text, char separator);
/// Without the spaces and quotes around it.
std::string trimmed(std::string_view text);
/// Followed by spaces up to `width`, and by at least one.
std::string padded(std::string_view text, std::size_t width);
/// The numbers that a text begins with: "12.4.127-lib" gives 12, 4, 127.
std::vector<int> leading_numbers(std::string_view text);
/// Quoted for a shell, if it needs that. Only for messages.
std::string shell_quoted(std::string_view word);

std::string parent_of(std::string_view path);
std::string file_name_of(std::string_view path);

}  // namespace cupric::detail::toolkit
