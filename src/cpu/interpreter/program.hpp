#pragma once

#include <vector>

#include "cpu/interpreter/loops.hpp"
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
    /// For a per-row value: elements use it, so it is repeated down the tile.
    bool spreads = false;
    /// For a counter: only `argmin` and `argmax` use it, and they count for themselves when they need to.
    bool is_unused = false;
    /// The operand that the loop may write straight into, or -1.
    int direct_store = -1;
    /// Its place among the `carried` values, or -1.
    int carried = -1;
  };

  explicit program(const step& work);

  const step& work;
  std::vector<binding> bindings;
  /// Each pass's per-element instructions.
  std::vector<std::vector<int>> passes;
  /// The same, without those that an earlier pass has. This does if the `carried` values are kept from it.
  std::vector<std::vector<int>> new_in_passes;
  std::vector<int> carried;
  /// The per-row values that are known once so many passes are done.
  std::vector<std::vector<int>> row_values;
  /// In a large step, the operands that lie in its own order. They are fetched while the `slowest`
  /// instruction runs, since the memory would stand idle.
  std::vector<const step_operand*> streams;
  int slowest = -1;
  int slot_count = 0;
  int widest_element = 1;
  /// The most elements in a tile.
  int capacity = 0;

 private:
  void find_carried();
  void find_streams();
  void assign_slots();
};

}  // namespace cupric::detail::cpu
