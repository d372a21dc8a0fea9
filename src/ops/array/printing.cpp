// Prints as NumPy's str() does.
#include <algorithm>
#include <ostream>
#include <vector>

#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"
#include "ops/array/number_text.hpp"

namespace cupric::detail {
namespace {

constexpr std::int64_t longest_whole_array = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

class printer {
 public:
  explicit printer(const handle& array) : extents_(array->extents), shown_(extents_) {
    for (int axis = 0; axis < extents_.size(); ++axis) {
      if (array->size > longest_whole_array) shown_[axis] = std::min(extents_[axis], 2 * edge_items);
    }
    words_ = format_elements(array->type, fetch(array, 0), extents_.empty());
  }

  std::string text() {
    if (extents_.empty()) return words_[0];
    write_axis(0);
    return std::move(text_);
  }

 private:
  bool is_elided(int axis) const { return axis < extents_.size() && shown_[axis] != extents_[axis]; }

  /// The shown elements in row-major order. Only they leave the device.
  std::vector<std::byte> fetch(const handle& part, int axis) const {
    while (axis < extents_.size() && !is_elided(axis)) ++axis;
    if (axis == extents_.size()) {
      std::vector<std::byte> bytes(part->size * byte_size(part->type));
      copy_to_host({part, part->type}, bytes.data(), part->size);
      return bytes;
    }
    const std::vector<std::byte> head = fetch(edge(part, axis, 0), axis + 1);
    const std::vector<std::byte> tail = fetch(edge(part, axis, extents_[axis] - edge_items), axis + 1);
    std::size_t run = head.size();
    for (int outer = 0; outer < axis; ++outer) run /= part->extents[outer];
    std::vector<std::byte> both;
    for (std::size_t at = 0; at < head.size(); at += run) {
      both.insert(both.end(), head.data() + at, head.data() + at + run);
      both.insert(both.end(), tail.data() + at, tail.data() + at + run);
    }
    return both;
  }

  static handle edge(const handle& part, int axis, std::int64_t start) {
    shape extents = part->extents;
    index_map map = broadcast_map(extents, extents);
    extents[axis] = edge_items;
    map.start[axis] = start;
    return graph::view(part, extents, map);
  }

  void write_axis(int axis) {
    const int rank = extents_.size();
    text_ += '[';
    for (std::int64_t position = 0; position < shown_[axis]; ++position) {
      const bool after_gap = is_elided(axis) && position == edge_items;
      if (axis == rank - 1) {
        if (after_gap) write_word("...", false);
        write_word(words_[next_word_++], position == 0);
        continue;
      }
      const std::string separator = std::string(rank - axis - 1, '\n') + std::string(axis + 1, ' ');
      if (after_gap) text_ += separator + "...";
      if (position > 0) text_ += separator;
      write_axis(axis + 1);
    }
    text_ += ']';
  }

  void write_word(const std::string& word, bool is_first) {
    const std::size_t rank = extents_.size(), column = text_.size() - (text_.rfind('\n') + 1);
    // Each axis keeps room for its closing bracket.
    if (!is_first && column + 1 + word.size() + rank > line_width) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      text_ += '\n' + std::string(rank, ' ');
    } else if (!is_first) {
      text_ += ' ';
    }
    text_ += word;
  }

  shape extents_, shown_;
  std::vector<std::string> words_;
  std::size_t next_word_ = 0;
  std::string text_;
};

}  // namespace

void print(std::ostream& out, const argument& x) {
  const exec::pinned_value value(graph::take(x));
  const handle& array = value.array();
  out << (array->size == 0 ? "[]" : printer(array).text());
}

}  // namespace cupric::detail
