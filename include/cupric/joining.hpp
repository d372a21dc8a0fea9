// Putting arrays together, and taking them apart.
#pragma once

#include <array>
#include <vector>

#include "cupric/array.hpp"

namespace cupric {

struct join_options {
  detail::optional_index axis = 0;
};

enum class indexing : std::uint8_t { xy, ij };

struct meshgrid_options {
  /// With `xy` the first two axes change places.
  cupric::indexing indexing = cupric::indexing::xy;
};

namespace detail {

CUPRIC_API handle joined(std::span<const argument> parts, std::int64_t axis, bool on_new_axis);
CUPRIC_API std::vector<handle> unstacked(const argument& x, std::int64_t axis);
CUPRIC_API std::vector<handle> split_evenly(const argument& x, std::int64_t parts, std::int64_t axis);
CUPRIC_API std::vector<handle> split_at(const argument& x, std::span<const std::int64_t> cuts,
                                        std::int64_t axis);
CUPRIC_API std::vector<handle> grids_of(std::span<const argument> lines, indexing order);

template <class Range>
concept operand_range = requires(const Range& parts) { requires operand<decltype(*std::begin(parts))>; };

template <class Range>
auto pass_each(const Range& parts) {
  std::vector<deferred<argument, Range>> passed;
  passed.reserve(std::size(parts));
  for (const auto& part : parts) passed.push_back(access::pass(part));
  return passed;
}

template <class Range>
auto join_all(const Range& parts, const join_options& options, bool on_new_axis) {
  return access::make<expr<element_t<decltype(*std::begin(parts))>>>(
      joined(pass_each(parts), options.axis.value, on_new_axis));
}

template <class Result>
std::vector<Result> make_each(std::vector<deferred<handle, Result>> values) {
  std::vector<Result> results;
  results.reserve(values.size());
  for (handle& value : values) results.push_back(access::make<Result>(std::move(value)));
  return results;
}

}  // namespace detail

/// `concat({a, b + 1})`: arrays and expressions of one element type, whose other axes agree.
template <class T>
[[nodiscard]] expr<T> concat(std::initializer_list<detail::readable<T>> parts,
                             const join_options& options = {}) {
  return detail::join_all(parts, options, false);
}

template <detail::operand_range Range>
[[nodiscard]] auto concat(const Range& parts, const join_options& options = {}) {
  return detail::join_all(parts, options, false);
}

/// Along a new axis. The parts have one shape.
template <class T>
[[nodiscard]] expr<T> stack(std::initializer_list<detail::readable<T>> parts,
                            const join_options& options = {}) {
  return detail::join_all(parts, options, true);
}

template <detail::operand_range Range>
[[nodiscard]] auto stack(const Range& parts, const join_options& options = {}) {
  return detail::join_all(parts, options, true);
}

/// Each position of an axis. The parts of an array share its data.
template <operand X>
[[nodiscard]] auto unstack(X&& x, const join_options& options = {}) {
  return detail::make_each<detail::rearranged_t<X>>(detail::unstacked(CUPRIC_PASS(x), options.axis.value));
}

/// Into so many equal parts.
template <operand X>
[[nodiscard]] auto split(X&& x, detail::integer auto parts, const join_options& options = {}) {
  return detail::make_each<detail::rearranged_t<X>>(
      detail::split_evenly(CUPRIC_PASS(x), detail::to_int64(parts), options.axis.value));
}

/// Before each of these positions, which follow the rules of slices.
template <operand X>
[[nodiscard]] auto split(X&& x, const std::vector<std::int64_t>& cuts, const join_options& options = {}) {
  return detail::make_each<detail::rearranged_t<X>>(
      detail::split_at(CUPRIC_PASS(x), cuts, options.axis.value));
}

/// `auto [x, y] = meshgrid({xs, ys})`. Each grid is its line, broadcast, and takes no memory.
template <class T, std::size_t Count>
[[nodiscard]] std::array<expr<T>, Count> meshgrid(const detail::readable<T> (&lines)[Count],
                                                  const meshgrid_options& options = {}) {
  auto grids = detail::grids_of(detail::pass_each(lines), options.indexing);
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{detail::access::make<expr<T>>(std::move(grids[Index]))...};
  }(std::make_index_sequence<Count>());
}

}  // namespace cupric
