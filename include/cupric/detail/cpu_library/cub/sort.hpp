// CUB's sorts, which are all stable, and its histogram.
#pragma once

#include <cstdint>

#include "cupric/detail/cpu_library/cub/arrangement.hpp"
#include "cupric/detail/cpu_library/cub/scan.hpp"

namespace cupric::detail::cpu {

/// Sorts the first `valid` items of a blocked tile, and leaves it in the arrangement `To`. `values` may be
/// null.
template <class Team, arrangement To, class Key, class Value, int Items, class Less>
[[gnu::noinline]] void sort_tile(Key (&keys)[Items], Value* values, Less less,
                                 int valid = Team::size * Items) {
  struct entry {
    Key key;
    Value value;
  };
  entry own[Items];
  for (int item = 0; item < Items; ++item) {
    own[item].key = keys[item];
    if (values) own[item].value = values[item];
  }
  share_items<Team>(own, [&](entry* tile) {
    if (Team::rank() == 0) {
      std::stable_sort(tile, tile + std::clamp(valid, 0, Team::size * Items),
                       [&](const entry& a, const entry& b) { return less(a.key, b.key); });
    }
    Team::sync();
    load_items<To>(Team::rank(), tile, own);
  });
  for (int item = 0; item < Items; ++item) {
    keys[item] = own[item].key;
    if (values) values[item] = own[item].value;
  }
}

/// A key's bits, changed so that they order as it does. The two zeros of a float are equal.
template <class Key>
std::uint64_t radix_bits(const Key& key) {
  static_assert(sizeof(Key) <= 8 && std::is_convertible_v<Key, float>,
                "on the CPU, a radix sort's keys are numbers of up to 64 bits; use BlockMergeSort");
  constexpr std::uint64_t sign = std::uint64_t{1} << (8 * sizeof(Key) - 1);
  std::uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const void*>(&key), sizeof key);
  if constexpr (std::is_integral_v<Key>) return std::is_signed_v<Key> ? bits ^ sign : bits;
  return bits > sign ? bits ^ (2 * sign - 1) : bits | sign;
}

template <class Key, class Value, class Team, int Items>
struct merge_sorter {
  template <class Less>
  void Sort(Key (&keys)[Items], Less less, int valid = Team::size * Items, const Key& /*padding*/ = {}) {
    sort_tile<Team, blocked<Items>>(keys, static_cast<Value*>(nullptr), less, valid);
  }
  template <class Less>
  void Sort(Key (&keys)[Items], Value (&values)[Items], Less less, int valid = Team::size * Items,
            const Key& /*padding*/ = {}) {
    sort_tile<Team, blocked<Items>>(keys, +values, less, valid);
  }
  template <class... Arguments>
  void StableSort(Arguments&&... arguments) {
    Sort(arguments...);
  }

  static constexpr std::size_t storage_bytes =
      (Team::size * Items + 1) * std::max(sizeof(Key), sizeof(Value));
};

}  // namespace cupric::detail::cpu

namespace cub {

template <class Key, int X, int Items, class Value = NullType, int RadixBits = 4, bool Memoize = true,
          BlockScanAlgorithm Scan = BLOCK_SCAN_WARP_SCANS, auto BankSize = 1, int Y = 1, int Z = 1,
          int LegacyArchitecture = 0>
class BlockRadixSort {
  using team = cupric::detail::cpu::block_team<X, Y, Z>;
  static constexpr int key_bits = 8 * sizeof(Key);

 public:
  CUPRIC_CUB_STORAGE(BlockRadixSort,
                     std::max({cupric::detail::cpu::exchange_bytes<Key>(team::size * Items),
                               cupric::detail::cpu::exchange_bytes<Value>(team::size* Items),
                               std::size_t{((2 << RadixBits) + 4) * team::size + 8 * team::warps + 64}}))

#define CUPRIC_RADIX_SORT(name, place, descends)                                                   \
  void name(Key(&keys)[Items], int first_bit = 0, int end_bit = key_bits) {                        \
    sort<cupric::detail::cpu::place>(keys, nullptr, first_bit, end_bit, descends);                 \
  }                                                                                                \
  void name(Key(&keys)[Items], Value(&values)[Items], int first_bit = 0, int end_bit = key_bits) { \
    sort<cupric::detail::cpu::place>(keys, values, first_bit, end_bit, descends);                  \
  }
  CUPRIC_RADIX_SORT(Sort, blocked<Items>, false)
  CUPRIC_RADIX_SORT(SortDescending, blocked<Items>, true)
  CUPRIC_RADIX_SORT(SortBlockedToStriped, striped<team::size>, false)
  CUPRIC_RADIX_SORT(SortDescendingBlockedToStriped, striped<team::size>, true)
#undef CUPRIC_RADIX_SORT

 private:
  template <cupric::detail::cpu::arrangement To>
  static void sort(Key (&keys)[Items], Value* values, int first_bit, int end_bit, bool descends) {
    const auto digits = [&](const Key& key) -> std::uint64_t {
      if (first_bit >= end_bit) return 0;
      return cupric::detail::cpu::radix_bits(key) << (64 - end_bit) >> (64 - end_bit + first_bit);
    };
    cupric::detail::cpu::sort_tile<team, To>(keys, values, [&](const Key& a, const Key& b) {
      return descends ? digits(b) < digits(a) : digits(a) < digits(b);
    });
  }
};

template <class Key, int X, int Items, class Value = NullType, int Y = 1, int Z = 1>
struct BlockMergeSort
    : cupric::detail::cpu::merge_sorter<Key, Value, cupric::detail::cpu::block_team<X, Y, Z>, Items> {
  CUPRIC_CUB_STORAGE(BlockMergeSort, BlockMergeSort::merge_sorter::storage_bytes)
};

template <class Key, int Items, int Threads = 32, class Value = NullType, int LegacyArchitecture = 0>
struct WarpMergeSort
    : cupric::detail::cpu::merge_sorter<Key, Value, cupric::detail::cpu::warp_team<Threads>, Items> {
  CUPRIC_CUB_STORAGE(WarpMergeSort, WarpMergeSort::merge_sorter::storage_bytes)
};

enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };

template <class T, int X, int Items, int Bins, BlockHistogramAlgorithm Algorithm = BLOCK_HISTO_SORT,
          int Y = 1, int Z = 1, int LegacyArchitecture = 0>
class BlockHistogram {
  using team = cupric::detail::cpu::block_team<X, Y, Z>;

 public:
  CUPRIC_CUB_STORAGE(BlockHistogram,
                     Algorithm == BLOCK_HISTO_ATOMIC
                         ? 0
                         : std::max(sizeof(typename BlockRadixSort<T, team::size, Items>::TempStorage),
                                    2 * team::size * sizeof(T) + 8 * Bins + 16))

  template <class Counter>
  void InitHistogram(Counter* counts) {
    for (int bin = team::rank(); bin < Bins; bin += team::size) counts[bin] = 0;
  }
  /// The counters may be in global memory.
  template <class Counter>
  void Composite(T (&items)[Items], Counter* counts) {
    if (Algorithm == BLOCK_HISTO_SORT) team::sync();
    for (const T& item : items) {
      cupric::detail::cpu::require(static_cast<std::size_t>(item) < Bins,
                                   "each sample is less than the number of bins");
      cupric::detail::cpu::update_atomically(&counts[item],
                                             [](Counter old) { return static_cast<Counter>(old + 1); });
    }
  }
  template <class Counter>
  void Histogram(T (&items)[Items], Counter* counts) {
    InitHistogram(counts);
    team::sync();
    Composite(items, counts);
  }
};

}  // namespace cub
