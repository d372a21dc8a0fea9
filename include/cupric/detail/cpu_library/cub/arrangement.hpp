// CUB's loads, stores and exchanges. Each moves a tile between arrangements of its items among the threads.
#pragma once

#include <climits>

#include "cupric/detail/cpu_library/cub/collective.hpp"

namespace cupric::detail::cpu {

// Each gives the place in the tile of a thread's item.

template <int Items>
int blocked(int thread, int item) {
  return thread * Items + item;
}
template <int Threads>
int striped(int thread, int item) {
  return item * Threads + thread;
}
/// The last warp may be short.
template <int Items, int Threads = 1024>
int warp_striped(int thread, int item) {
  const int first = thread - thread % 32;
  return first * Items + item * std::min(32, Threads - first) + thread % 32;
}

using arrangement = int (*)(int thread, int item);

/// Items at or past `valid` get the default, if there is one.
template <arrangement Place, class Iterator, class T, int Items, class... Default>
void load_items(int thread, Iterator tile, T (&items)[Items], int valid = INT_MAX, Default... otherwise) {
  for (int item = 0; item < Items; ++item) {
    if (Place(thread, item) < valid) {
      items[item] = tile[Place(thread, item)];
    } else {
      ((items[item] = otherwise), ...);
    }
  }
}

template <arrangement Place, class Iterator, class T, int Items>
void store_items(int thread, Iterator tile, T (&items)[Items], int valid = INT_MAX) {
  for (int item = 0; item < Items; ++item) {
    if (Place(thread, item) < valid) tile[Place(thread, item)] = items[item];
  }
}

/// Of the buffer through which CUB transposes a tile, with its padding.
template <class T>
constexpr std::size_t exchange_bytes(int items) {
  return (items + items / 32) * sizeof(T);
}

/// Only the algorithms that transpose wait for other threads, which programs may rely on.
template <class T, class Team, int Items, bool IsStriped, bool Transposes>
struct tile_mover {
  static constexpr arrangement place = IsStriped ? &striped<Team::size> : &blocked<Items>;

  template <class Iterator, class... Limits>
  void Load(Iterator tile, T (&items)[Items], Limits... valid_and_default) {
    load_items<place>(Team::rank(), tile, items, valid_and_default...);
    if (Transposes) Team::sync();
  }
  template <class Iterator>
  void Store(Iterator tile, T (&items)[Items], int valid = INT_MAX) {
    if (Transposes) Team::sync();
    store_items<place>(Team::rank(), tile, items, valid);
  }
};

template <class T, class Team, int Items>
class tile_exchanger {
 public:
// Each comes with an output, and in place.
#define CUPRIC_EXCHANGE(name, from, to)                                          \
  template <class Output>                                                        \
  void name(const T(&items)[Items], Output(&results)[Items]) {                   \
    move<to>(items, results, [](int item) { return from(Team::rank(), item); }); \
  }                                                                              \
  void name(T(&items)[Items]) { name(items, items); }
#define CUPRIC_SCATTER(name, to)                                                    \
  template <class Output, class Rank>                                               \
  void name(const T(&items)[Items], Output(&results)[Items], Rank(&ranks)[Items]) { \
    move<to>(items, results, [&](int item) { return ranks[item]; });                \
  }                                                                                 \
  template <class Rank>                                                             \
  void name(T(&items)[Items], Rank(&ranks)[Items]) {                                \
    name(items, items, ranks);                                                      \
  }
  CUPRIC_EXCHANGE(BlockedToStriped, blocked<Items>, striped<Team::size>)
  CUPRIC_EXCHANGE(StripedToBlocked, striped<Team::size>, blocked<Items>)
  CUPRIC_EXCHANGE(BlockedToWarpStriped, blocked<Items>, in_warps)
  CUPRIC_EXCHANGE(WarpStripedToBlocked, in_warps, blocked<Items>)
  CUPRIC_SCATTER(ScatterToBlocked, blocked<Items>)
  CUPRIC_SCATTER(ScatterToStriped, striped<Team::size>)
  CUPRIC_SCATTER(ScatterToStripedGuarded, striped<Team::size>)
#undef CUPRIC_SCATTER
#undef CUPRIC_EXCHANGE

  template <class Output, class Rank, class Flag>
  void ScatterToStripedFlagged(const T (&items)[Items], Output (&results)[Items], Rank (&ranks)[Items],
                               Flag (&is_valid)[Items]) {
    move<striped<Team::size>>(items, results,
                              [&](int item) { return is_valid[item] ? int(ranks[item]) : -1; });
  }
  template <class Rank, class Flag>
  void ScatterToStripedFlagged(T (&items)[Items], Rank (&ranks)[Items], Flag (&is_valid)[Items]) {
    ScatterToStripedFlagged(items, items, ranks, is_valid);
  }

 private:
  static constexpr arrangement in_warps = &warp_striped<Items, Team::size>;

  /// An item with a negative place is dropped.
  template <arrangement To, class Output, class Place>
  static void move(const T (&items)[Items], Output (&results)[Items], Place place_of) {
    const auto write = [&](T* tile) {
      for (int item = 0; item < Items; ++item) {
        const auto place = static_cast<int>(place_of(item));
        require(place < Team::size * Items, "each rank of a scatter lies inside the tile");
        if (place >= 0) tile[place] = items[item];
      }
    };
    share<Team, T>(Team::size * Items, write,
                   [&](const T* tile) { load_items<To>(Team::rank(), tile, results); });
  }
};

}  // namespace cupric::detail::cpu

namespace cub {

// clang-format off
enum BlockLoadAlgorithm { BLOCK_LOAD_DIRECT, BLOCK_LOAD_STRIPED, BLOCK_LOAD_VECTORIZE, BLOCK_LOAD_TRANSPOSE,
                          BLOCK_LOAD_WARP_TRANSPOSE, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED };
enum BlockStoreAlgorithm { BLOCK_STORE_DIRECT, BLOCK_STORE_STRIPED, BLOCK_STORE_VECTORIZE, BLOCK_STORE_TRANSPOSE,
                           BLOCK_STORE_WARP_TRANSPOSE, BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED };
enum WarpLoadAlgorithm { WARP_LOAD_DIRECT, WARP_LOAD_STRIPED, WARP_LOAD_VECTORIZE, WARP_LOAD_TRANSPOSE };
enum WarpStoreAlgorithm { WARP_STORE_DIRECT, WARP_STORE_STRIPED, WARP_STORE_VECTORIZE, WARP_STORE_TRANSPOSE };
enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };
// clang-format on

#define CUPRIC_MOVERS(Verb, VERB)                                                                           \
  template <class T, int X, int Items, Block##Verb##Algorithm Algorithm = BLOCK_##VERB##_DIRECT, int Y = 1, \
            int Z = 1, int LegacyArchitecture = 0>                                                          \
  struct Block##Verb : cupric::detail::cpu::tile_mover<T, cupric::detail::cpu::block_team<X, Y, Z>, Items,  \
                                                       Algorithm == BLOCK_##VERB##_STRIPED,                 \
                                                       Algorithm >= BLOCK_##VERB##_TRANSPOSE> {             \
    CUPRIC_CUB_STORAGE(Block##Verb,                                                                         \
                       cupric::detail::cpu::exchange_bytes<T>(                                              \
                           Algorithm < BLOCK_##VERB##_TRANSPOSE                    ? 0                      \
                           : Algorithm == BLOCK_##VERB##_WARP_TRANSPOSE_TIMESLICED ? 32 * Items             \
                                                                                   : X * Y * Z * Items) +   \
                           (Algorithm < BLOCK_##VERB##_TRANSPOSE ? 0 : 16))                                 \
  };                                                                                                        \
  template <class T, int Items, Warp##Verb##Algorithm Algorithm = WARP_##VERB##_DIRECT, int Threads = 32,   \
            int LegacyArchitecture = 0>                                                                     \
  struct Warp##Verb : cupric::detail::cpu::tile_mover<T, cupric::detail::cpu::warp_team<Threads>, Items,    \
                                                      Algorithm == WARP_##VERB##_STRIPED,                   \
                                                      Algorithm == WARP_##VERB##_TRANSPOSE> {               \
    CUPRIC_CUB_STORAGE(Warp##Verb, Algorithm == WARP_##VERB##_TRANSPOSE                                     \
                                       ? cupric::detail::cpu::exchange_bytes<T>(Threads * Items) + 16       \
                                       : 0)                                                                 \
  };
CUPRIC_MOVERS(Load, LOAD)
CUPRIC_MOVERS(Store, STORE)
#undef CUPRIC_MOVERS

template <class T, int X, int Items, bool WarpByWarp = false, int Y = 1, int Z = 1,
          int LegacyArchitecture = 0>
struct BlockExchange
    : cupric::detail::cpu::tile_exchanger<T, cupric::detail::cpu::block_team<X, Y, Z>, Items> {
  CUPRIC_CUB_STORAGE(BlockExchange,
                     cupric::detail::cpu::exchange_bytes<T>((WarpByWarp ? 32 : X * Y * Z) * Items))
};

template <class T, int Items, int Threads = 32, auto... Algorithm>
struct WarpExchange : cupric::detail::cpu::tile_exchanger<T, cupric::detail::cpu::warp_team<Threads>, Items> {
  CUPRIC_CUB_STORAGE(WarpExchange, cupric::detail::cpu::exchange_bytes<T>(Threads* Items))
};

// `...` are the leading template parameters.
#define CUPRIC_DIRECT(Arrangement, place, ...)                                                              \
  template <__VA_ARGS__ class Iterator, class T, int Items, class... Limits>                                \
  void LoadDirect##Arrangement(int thread, Iterator tile, T(&items)[Items], Limits... valid_and_default) {  \
    cupric::detail::cpu::load_items<cupric::detail::cpu::place>(thread, tile, items, valid_and_default...); \
  }                                                                                                         \
  template <__VA_ARGS__ class Iterator, class T, int Items>                                                 \
  void StoreDirect##Arrangement(int thread, Iterator tile, T(&items)[Items], int valid = INT_MAX) {         \
    cupric::detail::cpu::store_items<cupric::detail::cpu::place>(thread, tile, items, valid);               \
  }
CUPRIC_DIRECT(Blocked, blocked<Items>, )
CUPRIC_DIRECT(BlockedVectorized, blocked<Items>, )
CUPRIC_DIRECT(Striped, striped<Threads>, int Threads, )
CUPRIC_DIRECT(WarpStriped, warp_striped<Items>, )
#undef CUPRIC_DIRECT

}  // namespace cub
