#pragma once

#include <array>
#include <memory_resource>

#include "expr/graph/pinned_graph.hpp"
#include "expr/plan/step.hpp"

namespace cupric::detail {

/// The steps that keep a plan's writes from overtaking its reads.
struct added_copies {
  /// How many of them come before the planner's own. The rest come after.
  std::size_t leading = 0;
  /// The step and the slot of each operand that goes through a copy.
  small_vector<std::pair<int, int>, 4> operands;
  friend bool operator==(const added_copies&, const added_copies&) = default;
};

/// The steps that compute some goals, all on one device and none of them empty. A plan is the same for
/// every device, takes no device memory and changes no expression.
class plan {
  // Most statements are planned without touching the heap.
  std::array<std::byte, 12288> inline_memory_;
  std::pmr::monotonic_buffer_resource memory_{inline_memory_.data(), inline_memory_.size()};

 public:
  /// A value that is stored for good: a goal, or a costly part of an expression that lives on.
  struct result {
    /// Its position among the graph's entries.
    int node;
    storage_ptr data;
    /// Its position among the goals, or -1.
    int goal_index;
    bool outlives_plan;
  };

  /// What a step's layouts followed from, for the plan cache: its loops before `emit::finish`, and the way
  /// from their index to each node that it loads or stores.
  struct step_loops {
    shape extents;
    axis_set reduced;
  };
  struct operand_use {
    int step, slot, node;
    /// An earlier use has the same slot.
    bool is_repeat;
    index_map map;
  };

  plan(const pinned_graph& graph, device place);

  /// In the order in which they run. Storage that they write may still lack its memory.
  std::pmr::vector<step> steps{&memory_};
  std::pmr::vector<result> results{&memory_};
  std::pmr::vector<step_loops> loops{&memory_};
  std::pmr::vector<operand_use> uses{&memory_};
  /// `loops` and `uses` do not count these steps.
  added_copies copies;
};

/// Null for a value that goes to fresh storage.
const strided_layout* own_layout(const node& value, const goal* wanted);

/// Where a write would overtake a read, this copies what is read first if that is small, and otherwise sends
/// the write through a temporary. Writes to `safe` storage are known to need neither.
added_copies protect_inputs(std::pmr::vector<step>& steps, std::span<const goal> goals,
                            std::span<const storage* const> safe = {});

}  // namespace cupric::detail
