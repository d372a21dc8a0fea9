// Loops repeat their statements, and planning a small one costs more than queueing it. So each thread keeps
// its recent plans. One serves as it is for other memory and scalars. Most can also be laid out again for
// other offsets and sizes, as a sweep over rows needs.
#pragma once

#include <optional>

#include "expr/plan/plan.hpp"

namespace cupric::detail {

struct cached_plan;
class plan_key;

/// The plan of a graph, from this thread's cache if that has one.
class reusable_plan {
 public:
  reusable_plan(const pinned_graph& graph, device place);
  /// Lets go of its memory, and puts it in the cache.
  ~reusable_plan();
  reusable_plan(const reusable_plan&) = delete;
  reusable_plan& operator=(const reusable_plan&) = delete;

  /// As in a `plan`. The caller may change or drop the memory that they name, and nothing else.
  std::span<step> steps;
  std::span<plan::result> results;

 private:
  void find_or_add(const plan_key& key, const pinned_graph& graph, device place);

  /// Out of its slot while it runs, since a destructor of the user's may run other statements meanwhile.
  std::unique_ptr<cached_plan> cached_;
  std::size_t slot_ = 0;
  std::optional<plan> fresh_;
};

}  // namespace cupric::detail
