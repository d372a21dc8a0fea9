// State that lasts as long as the process or one of its threads.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "base/os/host.hpp"
#include "base/threads/biased.hpp"

namespace cupric::detail {

/// The process's one object of that type, made on first use. It is never destroyed: arrays in static objects
/// outlive any order of destruction, and by then the driver may have shut down.
template <class State>
State& process_state() {
  static State& state = *new State();
  return state;
}

/// This thread's one object of that type, made on first use. Unlike a `thread_local` object, it can be used
/// by destructors that run after the thread's own, such as those of static objects. It is then made again.
template <class State>
State& thread_state() {
  static constinit thread_local State* state = nullptr;
  if (state != nullptr) [[likely]]
    return *state;
  os::at_thread_exit([](void*) { delete std::exchange(state, nullptr); });
  return *(state = new State());
}

/// Counts from 1, in the order in which threads first ask.
inline int thread_number() {
  static constinit std::atomic<int> threads = 0;
  static constinit thread_local int number = 0;
  return number != 0 ? number : number = ++threads;
}

/// A sum that threads add to without sharing a cache line.
class sharded_counter {
 public:
  biased_atomic<std::int64_t>& own_shard() { return shards_[thread_number() % shards_.size()].value; }
  void add(std::int64_t amount) { own_shard().fetch_add(amount); }

  std::int64_t total() const {
    std::int64_t sum = 0;
    for (const shard& each : shards_) sum += each.value.load();
    return sum;
  }

 private:
  struct alignas(128) shard {
    biased_atomic<std::int64_t> value = 0;
  };
  std::array<shard, 32> shards_{};
};

}  // namespace cupric::detail
