// CUB's helpers for one thread: its place, shuffles of any type, and loads and stores with cache hints.
#pragma once

#include "cupric/detail/cpu_library/cub/collective.hpp"

namespace cub {

inline unsigned LaneId() { return cupric::detail::cpu::own_lane(); }
inline unsigned LaneMaskLt() { return (1U << LaneId()) - 1; }
inline unsigned LaneMaskLe() { return (2U << LaneId()) - 1; }
inline unsigned LaneMaskGt() { return ~LaneMaskLe(); }
inline unsigned LaneMaskGe() { return ~LaneMaskLt(); }
inline int RowMajorTid(int width, int height, int depth) {
  return static_cast<int>((depth == 1 ? 0 : threadIdx.z * width * height) +
                          (height == 1 ? 0 : threadIdx.y * width) + threadIdx.x);
}

template <int Threads, class T>
auto ShuffleIndex(const T& value, int source, unsigned mask) {
  return cupric::detail::cpu::shuffle_words(cupric::detail::cpu::maybe_unset(value), [&](auto word) {
    return __shfl_sync(mask, word, source, Threads);
  });
}
template <int Threads, class T>
T ShuffleUp(T value, int by, int first, unsigned mask) {
  const int rank = static_cast<int>(LaneId() % Threads);
  return ShuffleIndex<Threads>(value, rank - by < first ? rank : rank - by, mask);
}
template <int Threads, class T>
T ShuffleDown(T value, int by, int last, unsigned mask) {
  const int rank = static_cast<int>(LaneId() % Threads);
  return ShuffleIndex<Threads>(value, rank + by > last ? rank : rank + by, mask);
}

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };

template <CacheLoadModifier Hint, class Iterator>
auto ThreadLoad(Iterator from) {
  // A thread may be polling.
  if (Hint == LOAD_CG || Hint == LOAD_CV || Hint == LOAD_VOLATILE) cupric::detail::cpu::note_idle_atomic();
  return *from;
}
template <CacheStoreModifier Hint, class Iterator, class T>
void ThreadStore(Iterator to, T value) {
  *to = value;
}

}  // namespace cub
