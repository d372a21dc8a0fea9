// Which small steps share a launch, and which blocks run each. It is a pure function of the queue.
//
// A kernel has code for a set of steps and takes their order as an argument, so one serves a whole loop,
// wherever a run starts and whatever its sizes are.
#pragma once

#include "device/kernels/merge/step_list.cuh"
#include "gpu/merge/queued_step.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::gpu {

/// Neighbouring steps of which none must wait for another block.
class small_run {
 public:
  /// False if the step is not small, or must be in a later launch. No more may be added then.
  bool try_add(const queued_step& step);
  std::span<const queued_step> steps() const { return steps_; }
  void clear();

  struct launch {
    kernels::step_list list{};
    /// The first is for the tiny steps that depend on others, and for reductions.
    unsigned blocks = 1;
  };
  /// For its first `count` steps, which are all `members`.
  launch lay_out(std::size_t count, std::span<const mergeable_kernel* const> members) const;

 private:
  struct memory_access {
    footprint reach;
    int step, slot;
    bool writes;
  };
  static constexpr int tiny_group = -1;

  void note_accesses(int step);
  bool are_same_elements(const memory_access& a, const memory_access& b) const;
  /// Nothing if the last step depends on several groups, or on other threads of one.
  std::optional<int> group_of_last(bool is_tiny);
  /// A bit for each step that shares no storage with another that either writes. The pool never splits a
  /// block, so storages that overlap start at one address.
  std::uint32_t independent_steps(std::size_t count) const;

  std::vector<queued_step> steps_;
  /// Steps that depend on each other are a group, and share their blocks. Its number is its first step's.
  std::vector<int> groups_;
  /// Empty while all steps are tiny.
  std::vector<memory_access> accesses_;
  int words_ = 0;
};

jit::program small_steps_program(std::span<const mergeable_kernel* const> members);

}  // namespace cupric::detail::gpu
