// CUB's reductions. The first thread gets the result. Values are combined in the order of CUB's default
// algorithm, so floats round alike.
#pragma once

#include "cupric/detail/cpu_library/cub/collective.hpp"

namespace cub {

template <class T, int Items, class Op>
T ThreadReduce(const T (&items)[Items], Op op) {
  T total = items[0];
  for (int item = 1; item < Items; ++item) total = op(total, items[item]);
  return total;
}

template <class T, int Threads = 32, int LegacyArchitecture = 0>
class WarpReduce {
  using team = cupric::detail::cpu::warp_team<Threads>;

 public:
  CUPRIC_CUB_STORAGE(WarpReduce, team::spacing == Threads ? 1 : 48 * sizeof(T) + 32)

  template <class Op>
  T Reduce(T value, Op op, int valid = Threads) {
    for (int gap = 1; gap < Threads; gap *= 2) {
      const T after = team::from_rank(value, team::rank() + gap);
      if (team::rank() + gap < std::min(valid, Threads)) value = op(value, after);
    }
    return value;
  }
  template <int Items, class Op>
  T Reduce(const T (&items)[Items], Op op) {
    return Reduce(cub::ThreadReduce(items, op), op);
  }

  T Sum(T value, int valid = Threads) { return Reduce(value, cub::Sum(), valid); }
  T Max(T value, int valid = Threads) { return Reduce(value, cub::Max(), valid); }
  T Min(T value, int valid = Threads) { return Reduce(value, cub::Min(), valid); }
  template <int Items>
  T Sum(const T (&items)[Items]) {
    return Reduce(items, cub::Sum());
  }

  /// The first thread of each segment gets its result.
  template <class Flag, class Op>
  T HeadSegmentedReduce(T value, Flag is_head, Op op) {
    return Reduce(value, op, end_of_segment(flags_of(is_head) >> 1));
  }
  template <class Flag, class Op>
  T TailSegmentedReduce(T value, Flag is_tail, Op op) {
    return Reduce(value, op, end_of_segment(flags_of(is_tail)));
  }
  template <class Flag>
  T HeadSegmentedSum(T value, Flag is_head) {
    return HeadSegmentedReduce(value, is_head, cub::Sum());
  }
  template <class Flag>
  T TailSegmentedSum(T value, Flag is_tail) {
    return TailSegmentedReduce(value, is_tail, cub::Sum());
  }

 private:
  static unsigned flags_of(bool flag) { return __ballot_sync(team::mask(), flag) >> team::first_lane(); }
  static int end_of_segment(unsigned tails) {
    return team::rank() + std::countr_zero(tails >> team::rank()) + 1;
  }
};

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS,
  BLOCK_REDUCE_WARP_REDUCTIONS_NONDETERMINISTIC
};

template <class T, int X, BlockReduceAlgorithm Algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1,
          int LegacyArchitecture = 0>
class BlockReduce {
  using team = cupric::detail::cpu::block_team<X, Y, Z>;

 public:
  CUPRIC_CUB_STORAGE(BlockReduce, Algorithm >= BLOCK_REDUCE_WARP_REDUCTIONS && team::size >= 32
                                      ? (team::warps + 2) * sizeof(T) + team::warps
                                      : (32 * team::warps + 96) * sizeof(T))

  template <class Op>
  T Reduce(T value, Op op, int valid = team::size) {
    valid = std::clamp(valid, 1, team::size);
    T* all = team::template buffer<T>(team::size, valid);
    all[team::rank()] = value;
    team::sync();
    if (team::rank() == 0) value = total_of(all, valid, op);
    team::sync();
    return value;
  }
  template <int Items, class Op>
  T Reduce(const T (&items)[Items], Op op) {
    return Reduce(cub::ThreadReduce(items, op), op);
  }

  T Sum(T value, int valid = team::size) { return Reduce(value, cub::Sum(), valid); }
  template <int Items>
  T Sum(const T (&items)[Items]) {
    return Reduce(items, cub::Sum());
  }

 private:
  /// A tree in each warp, and then the warps in turn.
  template <class Op>
  [[gnu::noinline]] static T total_of(T* values, int count, Op& op) {
    for (int gap = 1; gap < 32; gap *= 2) {
      for (int at = 0; at + gap < count; at += 2 * gap) values[at] = op(values[at], values[at + gap]);
    }
    for (int at = 32; at < count; at += 32) values[0] = op(values[0], values[at]);
    return values[0];
  }
};

}  // namespace cub
