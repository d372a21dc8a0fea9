#pragma once

#include <vector>

#include "cpu/interpreter/loops.hpp"
#include "cpu/interpreter/tabulation.hpp"
#include "expr/plan/step.hpp"

namespace cupric::detail::cpu {

/// A step's instructions bound to loops and to slots of scratch memory. All workers share it.
struct program {
  struct binding {
    loop run = nullptr;
    /// Values whose lives do not overlap share a slot.
    int slot = -1;
    /// For a load: another store could change the memory while this value is still needed.
    bool must_copy = false;
    /// For a load: it is one element everywhere, so its slot is filled only once, as a constant's is.
    bool is_uniform = false;
    /// For a per-row value: elements use it, so it is repeated down the tile.
    bool is_broadcast = false;
    /// For an iota: only shifts, `argmin` and `argmax` use it, and they work from its strides.
    bool is_unused = false;
    /// Only `tabulations` use it, as an index.
    bool is_tabulated_index = false;
    /// The operand that the loop may write straight into, or -1.
    int direct_store = -1;
    /// Its place among the `cached` values, or -1.
    int cached = -1;
  };

  explicit program(const step& work);

  const step& work;
  std::vector<binding> bindings;
  /// Each pass's per-element instructions.
  std::vector<std::vector<int>> passes;
  /// The same, without those that an earlier pass has. These suffice if the `cached` values are kept.
  std::vector<std::vector<int>> new_in_passes;
  /// As `guard_of` gives it, in a step that has several tiles.
  std::vector<int> guard;
  /// The values that a later pass reuses.
  std::vector<int> cached;
  /// The per-row values that can be computed after each number of passes.
  std::vector<std::vector<int>> row_values;
  /// In a large step, the operands that it reads or writes in memory order. They are prefetched while the
  /// `slowest` instruction runs, when the memory bus is otherwise idle.
  std::vector<const step_operand*> prefetched;
  int slowest = -1;
  std::vector<tabulation> tabulations;
  int slot_count = 0;
  int widest_element = 1;
  /// The most elements in a tile.
  int capacity = 0;

 private:
  void find_cached();
  void find_prefetched();
  void find_tabulations();
  void assign_slots();
};

}  // namespace cupric::detail::cpu
