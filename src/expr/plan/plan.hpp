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
  std::array<std::byte, 8192> inline_memory_;
  std::pmr::monotonic_buffer_resource memory_{inline_memory_.data(), inline_memory_.size()};

 public:
  /// A value that is stored for good: a goal, or a costly part of an expression that lives on.
  struct result {
    node* value;
    std::shared_ptr<storage> data;
    /// Its position among the goals, or -1.
    int goal_index;
    bool outlives_plan;
  };

  plan(const pinned_graph& graph, device place);

  /// In the order in which they run. Storage that they write may still lack its memory.
  std::pmr::vector<step> steps{&memory_};
  std::pmr::vector<result> results{&memory_};

 private:
  void protect_inputs(std::span<const goal> goals, std::span<const storage* const> safe);
};

}  // namespace cupric::detail
