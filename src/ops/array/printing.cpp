// Prints as NumPy's str() does.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ostream>
#include <vector>

#include "base/element_types.hpp"
#include "base/text.hpp"
#include "exec/evaluate.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

constexpr int max_decimals = 8;

std::string digits_of(double value, std::chars_format style, int decimals) {
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, style, decimals).ptr};
}

/// The fewest decimals, up to a limit, that read back as the same `Real`. There is always a point.
template <class Real>
std::string shortest(Real value, std::chars_format style, int limit) {
  std::string text;
  for (int decimals = 0; decimals <= limit; ++decimals) {
    text = digits_of(value, style, decimals);
    double read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    if (static_cast<Real>(read) == value) break;
  }
  std::size_t end = std::min(text.find('e'), text.size());
  if (text.find('.') == std::string::npos) return text.insert(end, 1, '.');
  while (text[end - 1] == '0') text.erase(--end, 1);
  return text;
}

/// From here up, fixed notation would show digits that the type does not have.
template <class Real>
constexpr double fixed_limit = sizeof(Real) == 2   ? 1e3
                               : sizeof(Real) == 4 ? 1e6
                                                   : 1e16;

std::string non_finite(double value) { return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf"; }

std::string with_sign(const std::string& text) { return text.starts_with('-') ? text : '+' + text; }

void align_right(std::vector<std::string>& words, std::size_t width = 0) {
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
}

template <class Real>
std::string format_alone(Real value, bool keep_point) {
  const double size = std::abs(static_cast<double>(value));
  if (!std::isfinite(size)) return non_finite(value);
  const bool fixed = size == 0 || (size >= 1e-4 && size < fixed_limit<Real>);
  std::string text = shortest(value, fixed ? std::chars_format::fixed : std::chars_format::scientific, 24);
  const std::size_t point = text.find('.');
  if (point + 1 == text.size() && keep_point) return text + '0';
  return point + 1 == text.size() || text[point + 1] == 'e' ? text.erase(point, 1) : text;
}

template <class Real>
bool needs_exponents(const std::vector<Real>& values) {
  double least = HUGE_VAL, greatest = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    least = std::min(least, std::abs(value));
    greatest = std::max(greatest, std::abs(value));
  }
  const auto rounded = [](double value) { return static_cast<double>(static_cast<Real>(value)); };
  return greatest > 0 && (greatest >= std::min(fixed_limit<Real>, 1e8) || least < rounded(1e-4) ||
                          rounded(greatest / least) > 1000);
}

/// Lines up the points, and the exponents if there are any.
template <class Real>
std::vector<std::string> format_reals(const std::vector<Real>& values, bool always_signed) {
  const bool scientific = needs_exponents(values);
  const auto style = scientific ? std::chars_format::scientific : std::chars_format::fixed;
  const auto decimals_of = [](const std::string& word) {
    return std::min(word.find('e'), word.size()) - word.find('.') - 1;
  };
  std::vector<std::string> words;
  std::size_t decimals = 0, exponent_width = 0;
  for (const Real value : values) {
    const bool finite = std::isfinite(static_cast<double>(value));
    const std::string& word =
        words.emplace_back(finite ? shortest(value, style, max_decimals) : non_finite(value));
    if (finite) decimals = std::max(decimals, decimals_of(word));
    if (finite && scientific) exponent_width = std::max(exponent_width, word.size() - word.find('e'));
  }
  for (std::size_t index = 0; index < words.size(); ++index) {
    std::string& word = words[index];
    if (word.find('.') != std::string::npos && scientific) {
      if (decimals > decimals_of(word)) word = digits_of(values[index], style, static_cast<int>(decimals));
      word.insert(word.find('e') + 2, exponent_width - (word.size() - word.find('e')), '0');
    } else if (word.find('.') != std::string::npos) {
      word.append(decimals - decimals_of(word), ' ');
    }
    if (always_signed) word = with_sign(word);
  }
  align_right(words);
  return words;
}

template <class Real>
std::vector<std::string> format_complex(const std::vector<std::complex<Real>>& values, bool alone) {
  if (alone) {
    const std::string imaginary = format_alone(values[0].imag(), false) + 'j';
    if (values[0].real() == 0 && !std::signbit(values[0].real())) return {imaginary};
    return {concat('(', format_alone(values[0].real(), false), with_sign(imaginary), ')')};
  }
  std::vector<Real> reals, imaginaries;
  for (const auto& value : values) {
    reals.push_back(value.real());
    imaginaries.push_back(value.imag());
  }
  std::vector<std::string> words = format_reals(reals, false), tails = format_reals(imaginaries, true);
  for (std::size_t index = 0; index < words.size(); ++index) {
    words[index] += tails[index].insert(tails[index].find_last_not_of(' ') + 1, 1, 'j');
  }
  return words;
}

/// Elements as NumPy prints them side by side, all of one width. `alone` is for a 0-d array's.
std::vector<std::string> format_elements(dtype type, std::span<const std::byte> elements, bool alone) {
  return visit_number_type(type, [&]<class T>() -> std::vector<std::string> {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>> values(elements.size() /
                                                                                      sizeof(T));
    std::memcpy(static_cast<void*>(values.data()), elements.data(), elements.size());
    if constexpr (is_complex(dtype_of<T>)) {
      return format_complex(values, alone);
    } else if constexpr (is_floating(dtype_of<T>)) {
      return alone ? std::vector{format_alone(values[0], true)} : format_reals(values, false);
    } else {
      constexpr bool is_bool = std::is_same_v<T, bool>;
      std::vector<std::string> words;
      words.reserve(values.size());
      for (const auto value : values)
        words.push_back(is_bool ? (value ? "True" : "False") : std::to_string(value));
      align_right(words, is_bool && !alone ? 5 : 0);
      return words;
    }
  });
}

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
    const std::vector<std::byte> head = fetch(build::narrow(part, axis, 0, edge_items), axis + 1);
    const std::vector<std::byte> tail =
        fetch(build::narrow(part, axis, extents_[axis] - edge_items, edge_items), axis + 1);
    std::size_t run = head.size();
    for (int outer = 0; outer < axis; ++outer) run /= part->extents[outer];
    std::vector<std::byte> both;
    for (std::size_t at = 0; at < head.size(); at += run) {
      both.insert(both.end(), head.data() + at, head.data() + at + run);
      both.insert(both.end(), tail.data() + at, tail.data() + at + run);
    }
    return both;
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
    // Each axis reserves a column for its closing bracket.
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
