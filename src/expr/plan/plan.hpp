#pragma once

#include <array>
#include <memory_resource>

#include "expr/graph/pinned_graph.hpp"
#include "expr/plan/step.hpp"

namespace cupric::detail {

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
  /// How many steps come before the first that has `loops` and `uses`.
  std::size_t leading_copies = 0;
};

/// Null for a value that goes to fresh storage.
const strided_layout* own_layout(const node& value, const goal* wanted);

/// Keeps writes from overtaking reads. It adds steps at the front that copy what is read, if that is small,
/// and gives their number. Otherwise a write goes through a temporary, which a step at the end copies. Writes
/// to `safe` storage are known to need neither.
std::size_t protect_inputs(std::pmr::vector<step>& steps, std::span<const goal> goals,
                           std::span<const storage* const> safe = {});

}  // namespace cupric::detail
