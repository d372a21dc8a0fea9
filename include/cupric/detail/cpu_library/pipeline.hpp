// libcu++'s pipeline. Copies end at once, so it only has to keep producers and consumers in step.
#pragma once

#include "cupric/detail/cpu_library/barrier.hpp"

namespace cuda {

enum class pipeline_role { producer, consumer };

template <thread_scope Scope>
struct pipeline_stage {
  barrier<Scope> produced, consumed;
};

template <thread_scope Scope, ::std::uint8_t Stages>
struct pipeline_shared_state {
  pipeline_stage<Scope> stages[Stages];
  atomic<::std::uint32_t> members;
};

template <thread_scope Scope>
class pipeline {
 public:
  /// Every thread of the group makes one. `producers` and `consumers` count the threads with each role.
  template <class Group, ::std::uint8_t Stages>
  pipeline(const Group& group, pipeline_shared_state<Scope, Stages>& state, ::std::ptrdiff_t producers,
           ::std::ptrdiff_t consumers)
      : stages_(state.stages), members_(&state.members), count_(Stages) {
    if (group.thread_rank() == 0) {
      for (pipeline_stage<Scope>& stage : state.stages) {
        init(&stage.produced, producers);
        init(&stage.consumed, consumers);
      }
      state.members = static_cast<::std::uint32_t>(group.size());
    }
    group.sync();
  }
  pipeline(pipeline&& other) noexcept
      : stages_(other.stages_),
        members_(::std::exchange(other.members_, nullptr)),
        count_(other.count_),
        head_(other.head_),
        tail_(other.tail_) {}
  ~pipeline() {
    if (members_) quit();
  }

  void producer_acquire() {
    if (head_ >= count_) stages_[head_ % count_].consumed.wait_parity((head_ / count_ - 1) % 2);
  }
  void producer_commit() { static_cast<void>(stages_[head_++ % count_].produced.arrive()); }
  void consumer_wait() { stages_[tail_ % count_].produced.wait_parity(tail_ / count_ % 2); }
  void consumer_release() { static_cast<void>(stages_[tail_++ % count_].consumed.arrive()); }

  template <class Duration>
  bool consumer_wait_for(const Duration& time) {
    return stages_[tail_ % count_].produced.try_wait_parity_for(tail_ / count_ % 2, time);
  }

  /// Whether the caller is the last to leave.
  bool quit() { return ::std::exchange(members_, nullptr)->fetch_sub(1) == 1; }

 private:
  pipeline_stage<Scope>* stages_;
  atomic<::std::uint32_t>* members_;
  unsigned count_;
  /// How many stages this thread has committed, and released.
  unsigned head_ = 0, tail_ = 0;
};

template <>
class pipeline<thread_scope_thread> {
 public:
  void producer_acquire() {}
  void producer_commit() {}
  void consumer_wait() {}
  void consumer_release() {}
  template <class Duration>
  bool consumer_wait_for(const Duration&) {
    return true;
  }
  bool quit() { return true; }
};

inline pipeline<thread_scope_thread> make_pipeline() { return {}; }

template <class Group, thread_scope Scope, ::std::uint8_t Stages>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>* state) {
  return {group, *state, static_cast<::std::ptrdiff_t>(group.size()),
          static_cast<::std::ptrdiff_t>(group.size())};
}

template <class Group, thread_scope Scope, ::std::uint8_t Stages>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>* state,
                              ::std::size_t producers) {
  return {group, *state, static_cast<::std::ptrdiff_t>(producers),
          static_cast<::std::ptrdiff_t>(group.size() - producers)};
}

template <class Group, thread_scope Scope, ::std::uint8_t Stages>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>* state,
                              pipeline_role role) {
  if (group.thread_rank() == 0) state->members = 0;
  group.sync();
  if (role == pipeline_role::producer) ++state->members;
  group.sync();
  // Only the first thread's count is used, and it reads before it overwrites.
  return make_pipeline(group, state, ::std::size_t{state->members.load()});
}

template <::std::uint8_t Prior>
void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) {}
template <thread_scope Scope>
void pipeline_producer_commit(pipeline<thread_scope_thread>&, barrier<Scope>&) {}

}  // namespace cuda
