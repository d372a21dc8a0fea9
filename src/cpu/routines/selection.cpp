// Selection after Floyd and Rivest (1975): a sample brackets the rank, and one pass keeps what lies between.
#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"
#include "device/math/order.cuh"

namespace cupric::detail::cpu {
namespace {

template <class T>
class row_selector {
 public:
  row_selector(std::int64_t length, std::int64_t rank)
      : length_(length), rank_(rank), next_(std::min(rank + 1, length - 1)) {}

  /// Writes two elements.
  void run(const T* row, T* results) const {
    const auto [low, high] = bracket(row);
    if (!select_between(row, low, high, results)) select_between(row, lowest, highest, results);
  }

 private:
  using word = type_of<find_dtype(kind::unsigned_integer, sizeof(T))>;
  static constexpr T lowest = math::limits<T>::lowest, highest = math::limits<T>::highest;

  /// How some elements lie about a bracket.
  struct census {
    std::int64_t below = 0;
    /// Those inside it, and NaNs.
    std::vector<word> kept;
  };

  static word encoded(T value) { return math::sort_code<T, word>(false).encode(std::bit_cast<word>(value)); }
  static T decoded(word code) { return std::bit_cast<T>(math::sort_code<T, word>(false).decode(code)); }
  void sort(std::vector<word>& codes) const { quicksort_(codes.data(), codes.size(), hwy::SortAscending()); }

  /// It spans four standard deviations of the rank in the sample, or more, on each side.
  std::pair<T, T> bracket(const T* row) const {
    const auto count = static_cast<std::int64_t>(std::pow(static_cast<double>(length_), 2.0 / 3));
    // Evenly spaced samples could fall in step with a pattern.
    std::minstd_rand places;
    const std::int64_t stride = length_ / count;
    std::vector<word> sample(count);
    for (std::int64_t k = 0; k < count; ++k)
      sample[k] = encoded(row[start_of_share(length_, count, k) + places() % stride]);
    sort(sample);
    const auto middle = static_cast<std::int64_t>(static_cast<double>(rank_) / length_ * count),
               margin = static_cast<std::int64_t>(2 * std::sqrt(count));
    return {middle < margin ? lowest : decoded(sample[middle - margin]),
            middle + margin >= count ? highest : decoded(sample[middle + margin])};
  }

  /// Every element is written, and a kept one is not written over, which takes no branch.
  static census take_census(const T* first, const T* end, T low, T high) {
    constexpr std::int64_t batch = 1024;
    census found;
    for (std::array<T, batch> kept; first < end;) {
      const std::int64_t count = std::min<std::int64_t>(batch, end - first);
      std::int64_t below = 0, next = 0;
#pragma GCC unroll 4
      for (std::int64_t k = 0; k < count; ++k) {
        const T value = first[k];
        const std::int64_t is_below = value < low, is_above = high < value;
        kept[next] = value;
        below += is_below, next += 1 - is_below - is_above;
      }
      found.below += below;
      std::transform(kept.begin(), kept.begin() + next, std::back_inserter(found.kept), encoded);
      first += count;
    }
    return found;
  }

  /// False if the bracket misses a rank.
  bool select_between(const T* row, T low, T high, T* results) const {
    std::vector<census> parts(divide_up(length_, elements_per_task));
    parallel_for(std::ssize(parts), [&](std::int64_t part, int /*worker*/) {
      parts[part] = take_census(row + part * elements_per_task,
                                row + std::min(length_, (part + 1) * elements_per_task), low, high);
    });
    std::int64_t below = 0;
    std::vector<word> kept;
    for (census& part : parts) {
      below += part.below;
      kept.insert(kept.end(), part.kept.begin(), part.kept.end());
      part = {};
    }
    sort(kept);
    // The code of a NaN is beyond that of an infinity, on the side of its sign.
    for (const word end : {kept.front(), kept.back()}) {
      if (!math::is_nan(decoded(end))) continue;
      results[0] = results[1] = decoded(end);
      return true;
    }
    if (rank_ < below || next_ - below >= std::ssize(kept)) return false;
    results[0] = decoded(kept[rank_ - below]), results[1] = decoded(kept[next_ - below]);
    return true;
  }

  std::int64_t length_, rank_, next_;
  hwy::Sorter quicksort_;
};

}  // namespace

void run(const primitives::selection& op, routine_call& call) {
  const node& rows = call.input(0);
  const std::int64_t length = rows.extents[1], count = rows.extents[0];
  visit_number_type(rows.type, [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) {
      // A few rows go in turn, each on all cores.
      for_each_item(
          count, count < worker_count() ? count : 1, [&] { return row_selector<T>(length, op.rank); },
          [&](const row_selector<T>& selector, std::int64_t row) {
            selector.run(reinterpret_cast<const T*>(rows.first_element()) + row * length,
                         reinterpret_cast<T*>(call.output(0).first_element()) + 2 * row);
          });
    }
  });
}

}  // namespace cupric::detail::cpu
