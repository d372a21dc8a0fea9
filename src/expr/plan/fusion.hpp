// Decides which nodes share a step, which are computed again, and which are stored.
#pragma once

#include "expr/graph/pinned_graph.hpp"
#include "expr/plan/loop_nest.hpp"

namespace cupric::detail {

/// What a node would cost to compute again.
struct node_costs {
  /// Of its operations, counting shared ones again and stopping at reductions, scans and routines.
  int arithmetic = 0;
  /// The same, with its loads.
  int work = 0;
  /// A reduction of the same size that it comes from, element by element.
  const node* reduction = nullptr;
  /// Whether all that it reads is row-major, so that a flat index can stand for a proper one.
  bool dense = true;
};

/// Works from the goals back to the leaves, so that all of a node's uses are known when its turn comes.
/// Groups are numbered in that order too: each runs before those with lower numbers.
class fusion {
 public:
  /// What becomes one step.
  struct group {
    loop_nest nest;
    int operations = 0;
    int cost = 0;
    int argument_bytes = 0;
    int total_bytes = 0;
    int first_access = -1;
    /// The translation unit whose device code its users' functions need, or 0.
    int unit = 0;
  };

  /// One group's need for one node, at one mapping of its index.
  struct use {
    int group;
    int access;
    int next;
    /// It is needed while the group goes through a row, not after.
    bool inside_row;
    /// The group computes it from `inputs`, which are uses too. Otherwise it is loaded.
    bool computed = false;
    bool stores = false;
    /// The group takes its memory as a whole, at positions that it computes.
    bool indexed = false;
    std::array<int, max_function_arity> inputs{};
  };

  struct decision {
    int first_use = -1;
    /// It is indexed, or a flattening view reads it and it is not dense.
    bool must_be_loaded = false;
    bool stored = false;
    /// Something will still hold it when the goals have been computed.
    bool outlives_plan = false;
  };

  fusion(const pinned_graph& graph, std::pmr::memory_resource* memory);

  const index_map& map_of(const use& needed) const { return accesses_[needed.access].map; }

  std::pmr::vector<group> groups;
  std::pmr::vector<use> uses;
  /// One for each of the graph's entries.
  std::pmr::vector<decision> decisions;

 private:
  /// A map from a group's index to a node's, which many uses share.
  struct access_map {
    index_map map;
    int next;
  };

  const pinned_graph::entry& entry(int index) const { return graph_.entries()[index]; }
  int input_of(int index, int position) const { return graph_.inputs_of(entry(index))[position]; }

  void decide(int index);
  void run_as_routine(int index);
  bool cheap_to_repeat(int index) const;
  int sole_earliest_use(int index) const;
  bool can_compute_once(const node& value, const use& needed);
  int place_alone(int index);

  void compute(int index, int use_index);
  int add_use(int index, int group_index, int access_index, bool inside_row);
  int add_access(int group_index, const index_map& map);

  const pinned_graph& graph_;
  std::pmr::vector<node_costs> costs_;
  std::pmr::vector<access_map> accesses_;
};

}  // namespace cupric::detail
