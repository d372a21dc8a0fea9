#include "ops/array/number_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/text.hpp"

namespace cupric::detail {
namespace {

constexpr int most_decimals = 8;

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
        words.emplace_back(finite ? shortest(value, style, most_decimals) : non_finite(value));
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

}  // namespace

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

}  // namespace cupric::detail
