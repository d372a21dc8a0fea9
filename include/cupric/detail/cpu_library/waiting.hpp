// Waiting for other threads outside the emulator's own barriers. Everything in this folder is the CPU's side
// of CUDA's library headers; cupric/cuda_headers has the names by which programs include it.
//
// A kernel is compiled with all that it calls inlined, so the large functions here opt out of that.
#pragma once

#include <cstring>
#include <ctime>
#include <thread>

#include "cupric/detail/cpu_language/calls.hpp"

namespace cupric::detail::cpu {

/// Ends the calling thread, as a failed `assert` of that rule would.
inline void require(bool holds, const char* rule, call_site site = {}) {
  if (!holds) cupric_assert_fail(rule, site.file, site.line, "");
}

/// The threads of a block share a core, so one that only spun would never be released.
template <class Condition>
[[gnu::noinline]] void wait_until(Condition is_met) {
  for (unsigned turn = 1; !is_met(); ++turn) {
    yield_thread();
    if (turn % 64 == 0) std::this_thread::yield();
  }
}

/// For what only the block's own threads can bring about. When they have had many turns over many seconds and
/// it has not happened, they are deadlocked.
template <class Condition>
void wait_in_block_until(Condition is_met, const char* rule, call_site site = {}) {
  constexpr long most_turns = 10'000, most_seconds = 10;
  long turns = 0;
  std::time_t deadline = 0;
  wait_until([&] {
    if (is_met()) return true;
    if (++turns == most_turns) deadline = std::time(nullptr) + most_seconds;
    if (turns > most_turns) require(std::time(nullptr) < deadline, rule, site);
    return false;
  });
}

/// Applies a shuffle of 64-bit words to a value of any size.
template <class T, class Shuffle>
T shuffle_words(T value, Shuffle shuffle) {
  unsigned long long words[(sizeof(T) + 7) / 8] = {};
  std::memcpy(words, static_cast<const void*>(&value), sizeof(T));
  for (unsigned long long& word : words) word = shuffle(word);
  std::memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// The calling thread's share of a copy that a group makes. An asynchronous copy may end at any time before
/// it is waited for, so this one ends at once.
template <class Group>
void copy_share(const Group& group, void* to, const void* from, std::size_t bytes) {
  const std::size_t threads = group.size(), share = (bytes + threads - 1) / threads;
  const std::size_t first = group.thread_rank() * share;
  if (first >= bytes) return;
  std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first,
              share < bytes - first ? share : bytes - first);
}

}  // namespace cupric::detail::cpu
