// The state of a driver for three cards. Copies happen at once and kernels do nothing, but work counts as
// finished only when the host has waited for it. So the driver can tell which accesses nothing put in order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace stand_in {

constexpr int card_count = 3, host = -1;

struct stream;
/// How much of each stream's work is known to be done.
using vector_clock = std::map<const stream*, int>;
using graph = std::vector<std::function<void(stream&)>>;

inline void merge(vector_clock& into, const vector_clock& from) {
  for (const auto& [on, ticks] : from) into[on] = std::max(into[on], ticks);
}

struct context {
  int card;
};

struct stream {
  int card = 0, priority = 0;
  vector_clock clock = {};
  graph* captured = nullptr;
  bool is_destroyed = false;
};

struct event {
  int card;
  vector_clock clock = {};
};

struct allocation {
  std::size_t bytes;
  int card;
  bool is_managed;
  bool is_pooled = false;
};

struct memory_access {
  const char *first, *end;
  bool writes;
  const stream* on;
  int tick;
};

struct machine {
  std::recursive_mutex mutex;
  context contexts[card_count] = {{0}, {1}, {2}};
  stream default_streams[card_count] = {{0}, {1}, {2}};
  /// For good, so that leak checkers see them and mistakes stay harmless.
  std::vector<void*> objects;
  std::vector<stream*> streams;
  std::map<const char*, allocation> allocations;
  std::vector<memory_access> accesses;
  vector_clock host_clock;
  std::map<std::string, int> counts;
  bool logs_launches = false;
  std::vector<std::uintptr_t> launch_log;
  int calls_to_failure = 0, failure = 0;
  const char* failed_call = nullptr;

  bool fails_now(const char* call) {
    if (calls_to_failure == 0 || --calls_to_failure > 0) return false;
    failed_call = call;
    return true;
  }

  static void require(bool holds, const char* rule) {
    if (!holds) std::fprintf(stderr, "the stand-in driver saw %s\n", rule);
  }

  template <class Object>
  Object* keep(Object* made) {
    objects.push_back(made);
    return made;
  }

  const allocation* holding(const void* address) const {
    auto found = allocations.upper_bound(static_cast<const char*>(address));
    if (found == allocations.begin()) return nullptr;
    --found;
    return address < found->first + found->second.bytes ? &found->second : nullptr;
  }

  int allocate(void** block, const allocation& wanted) {
    *block = keep(std::calloc(wanted.bytes, 1));
    allocations[static_cast<char*>(*block)] = wanted;
    return 0;
  }

  int queue(stream& on, const std::function<void(stream&)>& work) {
    if (on.captured) return on.captured->push_back(work), 0;
    merge(on.clock, host_clock);
    ++on.clock[&on];
    work(on);
    return 0;
  }

  void touch(stream& on, const void* address, std::size_t bytes, bool writes) {
    if (!holding(address)) return;
    const char* first = static_cast<const char*>(address);
    for (const memory_access& earlier : accesses) {
      const bool conflicts =
          (writes || earlier.writes) && earlier.first < first + bytes && first < earlier.end;
      require(!conflicts || on.clock[earlier.on] >= earlier.tick, "two streams race for some memory");
    }
    accesses.push_back({first, first + bytes, writes, &on, on.clock[&on]});
  }

  /// Whether the host has waited for every access to an allocation.
  bool is_idle(const char* block) {
    return std::all_of(accesses.begin(), accesses.end(), [&](const memory_access& each) {
      return holding(each.first) != holding(block) || host_clock[each.on] >= each.tick;
    });
  }

  bool has_seen(const vector_clock& clock) {
    return std::all_of(clock.begin(), clock.end(),
                       [&](const auto& at) { return host_clock[at.first] >= at.second; });
  }

  int wait_for(const vector_clock& clock) {
    counts["waits"] += !has_seen(clock);
    merge(host_clock, clock);
    return 0;
  }
};

}  // namespace stand_in
