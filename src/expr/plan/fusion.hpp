// Decides which nodes share a step, which are computed again, and which are stored.
#pragma once

#include <memory_resource>

#include "expr/graph/pinned_graph.hpp"
#include "expr/plan/argument_sizes.hpp"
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
  /// Whether it comes from a gather or shift, and whether from an iota.
  bool gathers = false, counts = false;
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
    argument_count arguments = {};
    int total_bytes = 0;
    int first_access = -1;
    /// The translation unit whose device code its users' functions need, or 0.
    int unit = 0;
    /// How many parts of joins it stores.
    int parts = 0;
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
    /// The same for a shift, which follows its strides.
    bool shifted = false;
    std::array<int, max_function_arity> inputs{};
    /// For a reduction that the group writes out term by term: where those start among the `terms`.
    int first_term = -1;
    /// Where the uses of the arrays that its user's function captures start among the `terms`.
    int first_capture = 0;
  };

  struct decision {
    int first_use = -1;
    /// It is indexed, or a flattening view reads it and it is not dense.
    bool must_be_loaded = false;
    bool stored = false;
    /// Something will still hold it when the goals have been computed.
    bool outlives_plan = false;
    /// For a part: its join. For a join: the goal that only copies it, and whose destination it takes.
    int stored_in = -1;
    /// For a part: the groups with lower numbers use its join.
    int first_group = 0;
  };

  fusion(const pinned_graph& graph, std::pmr::memory_resource* memory);

  const index_map& map_of(const use& needed) const { return accesses_[needed.access].map; }

  std::pmr::vector<group> groups;
  std::pmr::vector<use> uses;
  std::pmr::vector<int> terms;
  /// One for each of the graph's entries.
  std::pmr::vector<decision> decisions;

 private:
  /// A map from a group's index to a node's, which many uses share.
  struct access_map {
    index_map map;
    int next;
    /// The axes whose index the group has as an operand, for its shifts.
    axis_set counted = {};
  };

  const pinned_graph::entry& entry(int index) const { return graph_.entries()[index]; }
  int input_of(int index, int position) const { return graph_.inputs_of(entry(index))[position]; }

  void decide_all();
  void decide(int index);
  void run_as_routine(int index);
  bool writes_join_in_place(int index) const;
  void store_parts(int index);
  void store_part(int index);
  bool cheap_to_repeat(int index);
  int sole_earliest_use(int index) const;
  bool can_compute_once(const node& value, const use& needed);
  bool can_unroll(const node& value, const use& needed);
  void unroll(int index, int use_index);
  int place_alone(int index);

  bool has_room(const group& candidate, const node& value, int times = 1, int fraction = 1);
  void count_shift(const shift_node& how, const use& needed);

  void compute(int index, int use_index);
  void add_captures(int index, int use_index);
  int add_use(int index, int group_index, int access_index, bool inside_row);
  int add_access(int group_index, const index_map& map);

  const pinned_graph& graph_;
  argument_sizes sizes_;
  /// If a kernel cannot hold a formula once for each part of a join, a second attempt stores its value.
  bool has_repeated_for_parts_ = false, has_overfilled_parts_ = false, stores_for_parts_ = false;
  std::pmr::vector<node_costs> costs_;
  std::pmr::vector<access_map> accesses_;
};

}  // namespace cupric::detail
