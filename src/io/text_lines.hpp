#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "io/file_errors.hpp"

namespace cupric::detail {

/// Cuts a stream at LF, CRLF or CR, and holds only a little of it at a time.
class text_lines {
 public:
  static constexpr std::size_t longest = 1 << 20;

  explicit text_lines(const byte_source& read) : read_(read) {}

  /// Valid until the next call. Nothing at the end.
  std::optional<std::string_view> next() {
    std::size_t end = find_end();
    // A CR at the end of what is held may be half of a CRLF.
    for (; end + 1 >= held_.size() && !exhausted_; end = find_end()) read_more();
    if (start_ == held_.size()) return std::nullopt;
    const std::string_view line = std::string_view(held_).substr(start_, end - start_);
    start_ = std::min(held_.size(), end + (held_.compare(end, 2, "\r\n") == 0 ? 2 : 1));
    ++number_;
    return line;
  }

  /// Of the last line, from 1.
  std::int64_t number() const { return number_; }

 private:
  std::size_t find_end() const {
    const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
    return std::find_if(held_.begin() + start_, held_.end(), ends_line) - held_.begin();
  }

  void read_more() {
    held_.erase(0, std::exchange(start_, 0));
    const std::size_t kept = held_.size(), more = 1 << 16;
    if (kept > longest) {
      throw file_error(
          concat("line ", number_ + 1, " is longer than ", format_bytes(longest), "; is this a text file?"));
    }
    held_.resize(kept + more);
    held_.resize(kept + read_(held_.data() + kept, more));
    exhausted_ = held_.size() < kept + more;
  }

  const byte_source& read_;
  std::string held_;
  std::size_t start_ = 0;
  std::int64_t number_ = 0;
  bool exhausted_ = false;
};

}  // namespace cupric::detail
