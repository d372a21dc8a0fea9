// CUB's primitives that look at neighbouring items of a tile.
#pragma once

#include "cupric/detail/cpu_library/cub/collective.hpp"

namespace cupric::detail::cpu {

/// Calls `visit(item, place, own, neighbour)` for each of the thread's items. The neighbour is `step` places
/// on. Past the tile's ends it is `beyond`, which may be null.
template <class Team, class T, int Items, class Visit>
void visit_neighbours(const T (&items)[Items], int step, const std::type_identity_t<T>* beyond, Visit visit) {
  share_items<Team>(items, [&](const T* tile) {
    for (int item = 0; item < Items; ++item) {
      const int place = Team::rank() * Items + item, other = place + step;
      visit(item, place, tile[place], other >= 0 && other < Team::size * Items ? &tile[other] : beyond);
    }
  });
}

}  // namespace cupric::detail::cpu

namespace cub {

template <class T, int X, int Y = 1, int Z = 1, int LegacyArchitecture = 0>
class BlockDiscontinuity {
  using team = cupric::detail::cpu::block_team<X, Y, Z>;

 public:
  CUPRIC_CUB_STORAGE(BlockDiscontinuity, 2 * team::size * sizeof(T))

  template <int Items, class Flag, class Op>
  void FlagHeads(Flag (&heads)[Items], T (&items)[Items], Op op) {
    flag(heads, items, op, -1, nullptr);
  }
  template <int Items, class Flag, class Op>
  void FlagHeads(Flag (&heads)[Items], T (&items)[Items], Op op, T before) {
    flag(heads, items, op, -1, &before);
  }
  template <int Items, class Flag, class Op>
  void FlagTails(Flag (&tails)[Items], T (&items)[Items], Op op) {
    flag(tails, items, op, 1, nullptr);
  }
  template <int Items, class Flag, class Op>
  void FlagTails(Flag (&tails)[Items], T (&items)[Items], Op op, T after) {
    flag(tails, items, op, 1, &after);
  }

  template <int Items, class Flag, class Op>
  void FlagHeadsAndTails(Flag (&heads)[Items], Flag (&tails)[Items], T (&items)[Items], Op op) {
    FlagHeads(heads, items, op);
    FlagTails(tails, items, op);
  }
  template <int Items, class Flag, class Op>
  void FlagHeadsAndTails(Flag (&heads)[Items], Flag (&tails)[Items], T after, T (&items)[Items], Op op) {
    FlagHeads(heads, items, op);
    FlagTails(tails, items, op, after);
  }
  template <int Items, class Flag, class Op>
  void FlagHeadsAndTails(Flag (&heads)[Items], T before, Flag (&tails)[Items], T (&items)[Items], Op op) {
    FlagHeads(heads, items, op, before);
    FlagTails(tails, items, op);
  }
  template <int Items, class Flag, class Op>
  void FlagHeadsAndTails(Flag (&heads)[Items], T before, Flag (&tails)[Items], T after, T (&items)[Items],
                         Op op) {
    FlagHeads(heads, items, op, before);
    FlagTails(tails, items, op, after);
  }

 private:
  /// `op` takes two items in their order, and perhaps the place of the second.
  template <int Items, class Flag, class Op>
  static void flag(Flag (&flags)[Items], const T (&items)[Items], Op& op, int step, const T* beyond) {
    const auto differ = [&](const T& a, const T& b, [[maybe_unused]] int place) -> Flag {
      if constexpr (std::is_invocable_v<Op&, const T&, const T&, int>) {
        return op(a, b, place);
      } else {
        return op(a, b);
      }
    };
    cupric::detail::cpu::visit_neighbours<team>(items, step, beyond,
                                                [&](int item, int place, const T& own, const T* other) {
                                                  flags[item] = !other     ? Flag(1)
                                                                : step < 0 ? differ(*other, own, place)
                                                                           : differ(own, *other, place + 1);
                                                });
  }
};

template <class T, int X, int Y = 1, int Z = 1, int LegacyArchitecture = 0>
class BlockAdjacentDifference {
  using team = cupric::detail::cpu::block_team<X, Y, Z>;

 public:
  CUPRIC_CUB_STORAGE(BlockAdjacentDifference, 2 * team::size * sizeof(T))

  template <int Items, class Output, class Op>
  void SubtractLeft(T (&items)[Items], Output (&results)[Items], Op op) {
    subtract(items, results, op, -1, nullptr);
  }
  template <int Items, class Output, class Op>
  void SubtractLeft(T (&items)[Items], Output (&results)[Items], Op op, T before) {
    subtract(items, results, op, -1, &before);
  }
  template <int Items, class Output, class Op>
  void SubtractLeftPartialTile(T (&items)[Items], Output (&results)[Items], Op op, int valid) {
    subtract(items, results, op, -1, nullptr, valid);
  }
  template <int Items, class Output, class Op>
  void SubtractLeftPartialTile(T (&items)[Items], Output (&results)[Items], Op op, int valid, T before) {
    subtract(items, results, op, -1, &before, valid);
  }
  template <int Items, class Output, class Op>
  void SubtractRight(T (&items)[Items], Output (&results)[Items], Op op) {
    subtract(items, results, op, 1, nullptr);
  }
  template <int Items, class Output, class Op>
  void SubtractRight(T (&items)[Items], Output (&results)[Items], Op op, T after) {
    subtract(items, results, op, 1, &after);
  }
  template <int Items, class Output, class Op>
  void SubtractRightPartialTile(T (&items)[Items], Output (&results)[Items], Op op, int valid) {
    subtract(items, results, op, 1, nullptr, valid - 1);
  }

 private:
  /// Items from `end` on, and one without a neighbour, are copied.
  template <int Items, class Output, class Op>
  static void subtract(const T (&items)[Items], Output (&results)[Items], Op& op, int step, const T* beyond,
                       int end = team::size * Items) {
    cupric::detail::cpu::visit_neighbours<team>(
        items, step, beyond, [&](int item, int place, const T& own, const T* other) {
          results[item] =
              other && place < end ? static_cast<Output>(op(own, *other)) : static_cast<Output>(own);
        });
  }
};

/// An output with nothing to take is left as it was.
template <class T, int X, int Y = 1, int Z = 1, int LegacyArchitecture = 0>
class BlockShuffle {
  using team = cupric::detail::cpu::block_team<X, Y, Z>;

 public:
  CUPRIC_CUB_STORAGE(BlockShuffle, 2 * team::size * sizeof(T))

  void Offset(T value, T& result, int distance = 1) { shift<1>({value}, &result, distance); }
  void Rotate(T value, T& result, unsigned distance = 1) {
    Offset(value, result, static_cast<int>((team::rank() + distance) % team::size) - team::rank());
  }
  template <int Items>
  void Up(T (&items)[Items], T (&previous)[Items]) {
    shift(items, previous, -1);
  }
  template <int Items>
  void Up(T (&items)[Items], T (&previous)[Items], T& last) {
    Offset(items[Items - 1], last, team::size - 1 - team::rank());
    Up(items, previous);
  }
  template <int Items>
  void Down(T (&items)[Items], T (&next)[Items]) {
    shift(items, next, 1);
  }
  template <int Items>
  void Down(T (&items)[Items], T (&next)[Items], T& first) {
    Offset(items[0], first, -team::rank());
    Down(items, next);
  }

 private:
  template <int Items>
  static void shift(const T (&items)[Items], T* results, int step) {
    cupric::detail::cpu::visit_neighbours<team>(items, step, nullptr,
                                                [&](int item, int, const T&, const T* other) {
                                                  if (other) results[item] = *other;
                                                });
  }
};

}  // namespace cub
