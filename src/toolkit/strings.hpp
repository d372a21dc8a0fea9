// The little text and path handling that a search through loosely typed settings needs.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace cupric::detail::toolkit {

using strings = std::vector<std::string>;

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

inline bool mentions(std::string_view text, std::string_view piece) { return text.find(piece) != text.npos; }

inline void add_once(strings& list, std::string_view item) {
  if (!contains(list, item)) list.emplace_back(item);
}

/// The pieces that are not empty.
strings split(std::string_view text, char separator);
/// Without the spaces and quotes around it.
std::string trimmed(std::string_view text);
/// Followed by spaces up to `width`, and by at least one.
std::string padded(std::string_view text, std::size_t width);
/// The numbers that a text begins with: "12.4.127-lib" gives 12, 4, 127.
std::vector<int> leading_numbers(std::string_view text);
/// As a user would have to type it into a shell. Only for messages.
std::string as_typed(std::string_view word);

std::string parent_of(std::string_view path);
std::string leaf_of(std::string_view path);

}  // namespace cupric::detail::toolkit
