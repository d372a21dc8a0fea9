#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>

#include "cupric/detail/api.hpp"

namespace cupric {

/// The most axes that an array can have.
inline constexpr int max_rank = 8;

namespace detail {

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool>;

template <class Range>
concept integer_range = requires(const Range& range) {
  requires integer<std::remove_cvref_t<decltype(*std::begin(range))>>;
  requires !std::same_as<decltype(*std::begin(range)), const char&>;
  std::size(range);
};

[[noreturn]] CUPRIC_API void refuse_rank(std::size_t rank);
[[noreturn]] CUPRIC_API void refuse_size(std::uint64_t size);
[[noreturn]] CUPRIC_API void refuse_position(std::int64_t position, int rank);

template <integer Integer>
constexpr std::int64_t to_int64(Integer value) {
  if constexpr (std::is_unsigned_v<Integer> && sizeof(Integer) == 8) {
    if (value > static_cast<Integer>(INT64_MAX)) refuse_size(value);
  }
  return static_cast<std::int64_t>(value);
}

/// One integer for each of up to `max_rank` axes, from integers of any type.
class per_axis {
 public:
  constexpr per_axis() = default;

  template <integer... Integers>
  constexpr per_axis(Integers... values) {
    if (sizeof...(values) > max_rank) refuse_rank(sizeof...(values));
    (push_back(to_int64(values)), ...);
  }

  template <integer_range Range>
  constexpr per_axis(const Range& values) {
    if (std::size(values) > max_rank) refuse_rank(std::size(values));
    for (const auto value : values) push_back(to_int64(value));
  }

  constexpr int size() const { return count_; }
  constexpr bool empty() const { return count_ == 0; }
  constexpr const std::int64_t* begin() const { return values_; }
  constexpr const std::int64_t* end() const { return values_ + count_; }

  /// A negative position counts from the end.
  constexpr std::int64_t operator[](std::int64_t position) const { return values_[checked(position)]; }
  constexpr std::int64_t& operator[](std::int64_t position) { return values_[checked(position)]; }

  constexpr void push_back(std::int64_t value) {
    if (count_ == max_rank) refuse_rank(max_rank + 1);
    values_[count_++] = value;
  }

  friend constexpr bool operator==(const per_axis& a, const per_axis& b) {
    if (a.count_ != b.count_) return false;
    for (int i = 0; i < a.count_; ++i) {
      if (a.values_[i] != b.values_[i]) return false;
    }
    return true;
  }

 private:
  constexpr std::int64_t checked(std::int64_t position) const {
    if (position < -count_ || position >= count_) refuse_position(position, count_);
    return position < 0 ? position + count_ : position;
  }

  std::int64_t values_[max_rank] = {};
  int count_ = 0;
};

/// Prints `(3, 4)`, as NumPy does.
CUPRIC_API std::ostream& operator<<(std::ostream& out, const per_axis& values);

}  // namespace detail

/// An array's extents: `1024`, `{3, 4}`, `{}` for a single value, or any range of integers.
class shape : public detail::per_axis {
 public:
  using per_axis::per_axis;
};

/// How many elements apart neighbours lie along each axis.
class strides : public detail::per_axis {
 public:
  using per_axis::per_axis;
};

/// A list of axes: `1`, `{0, -1}`, or any range of integers. Negative ones count from the end.
class axes : public detail::per_axis {
 public:
  using per_axis::per_axis;

  /// Every axis of whatever array it is used with.
  static constexpr axes all() {
    axes every;
    every.all_ = true;
    return every;
  }
  constexpr bool is_all() const { return all_; }

 private:
  bool all_ = false;
};

}  // namespace cupric
