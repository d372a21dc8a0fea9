// The threads of one block, with their barriers and warp functions.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "base/sanitizer.hpp"
#include "cpu/emulator/device_thread.hpp"
#include "cpu/emulator/fiber.hpp"
#include "cpu/emulator/grid.hpp"
#include "cupric/detail/cpu_language/calls.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::cpu {
namespace {

class block_runner;
constinit thread_local block_runner* current_runner = nullptr;

bool is_same_site(const call_site& a, const call_site& b) {
  return a.line == b.line && a.number == b.number && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

std::string place_of(const call_site& site) { return concat(site.file, ':', site.line); }

template <class Visit>
void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

/// Runs blocks of a user's kernel on the calling core. A plain loop runs the threads in turn. When one must
/// wait it keeps its stack, and the loop goes on in a fiber.
class block_runner {
 public:
  block_runner() { slots_.emplace_back().owner = this; }
  block_runner(const block_runner&) = delete;
  block_runner& operator=(const block_runner&) = delete;

  void run(grid& launch, std::int64_t first_block, std::int64_t end_block) {
    launch_ = &launch;
    blockDim = launch.shape.threads;
    gridDim = launch.shape.blocks;
    thread_count_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    // Exactly the size asked for, so that a sanitizer sees an overrun.
    dynamic_shared_.reset(new std::byte[launch.shape.shared_bytes]);
    current_runner = this;
    for (block_ = first_block; block_ < end_block; ++block_) {
      const std::int64_t row = block_ / gridDim.x;
      blockIdx = triple{static_cast<unsigned>(block_ % gridDim.x), static_cast<unsigned>(row % gridDim.y),
                        static_cast<unsigned>(row / gridDim.y)};
      run_block();
    }
    if (extern_array_) unpoison(std::exchange(extern_array_, nullptr), max_shared_bytes);
    current_runner = nullptr;
    current_exit = nullptr;
  }

  /// The one that the calling kernel runs on. Throws outside a kernel.
  static block_runner& current() {
    if (current_runner == nullptr)
      throw kernel_error(
          "only a kernel's threads can wait for each other or share memory; run it with cupric::launch");
    return *current_runner;
  }

  // The running thread calls the rest.

  int wait_for_block(bool vote, call_site site, bool whole_grid) {
    thread_slot& self = *running_;
    if (whole_grid && !launch_->shape.cooperative) {
      self.cause = grid_barrier_misuse;
      end_thread();
    }
    if (!at_barrier_.empty() && !is_same_site(site, at_barrier_[0]->site)) {
      self.cause =
          concat("it waits at the barrier at ", place_of(site), ", while other threads wait at ",
                 place_of(at_barrier_[0]->site), "; all threads of a block must reach the same barrier");
      end_thread();
    }
    self.site = site;
    self.is_blocked = true;
    at_barrier_.push_back(&self);
    votes_ += vote;
    barrier_spans_grid_ = whole_grid;
    open_barrier_if_ready();
    block_until_woken(self);
    return static_cast<int>(self.value);
  }

  warp_exchange wait_for_warp(unsigned mask, std::uint64_t value, int source_lane) {
    thread_slot& self = *running_;
    const int lane = self.thread % 32;
    if ((mask >> lane & 1) == 0) {
      self.cause = concat(
          "lane ", lane,
          " called a warp function with a mask that leaves it out; set its bit, or keep it from calling");
      end_thread();
    }
    warp& lanes = warps_[self.thread / 32];
    self.mask = mask;
    self.value = value;
    self.source_lane = source_lane & 31;
    self.is_blocked = true;
    lanes.lanes[lane] = &self;
    lanes.waiting |= 1U << lane;
    complete_if_ready(lanes, mask);
    block_until_woken(self);
    return self.result;
  }

  unsigned wait_until_idle(call_site site) {
    thread_slot& self = *running_;
    self.site = site;
    self.is_blocked = true;
    yielded_.push_back(&self);
    block_until_woken(self);
    return self.mask;
  }

  void* dynamic_shared(void* extern_array) {
    if (extern_array == nullptr) return dynamic_shared_.get();
    if (extern_array_ == nullptr) {
      extern_array_ = static_cast<std::byte*>(extern_array);
      poison(extern_array_ + launch_->shape.shared_bytes, max_shared_bytes - launch_->shape.shared_bytes);
    }
    return extern_array;
  }

 private:
  /// A stack that runs threads, and what its current thread waits for.
  struct thread_slot : thread_exit {
    block_runner* owner = nullptr;
    /// Null for the core's own stack.
    std::unique_ptr<fiber> stack;
    int thread = 0;
    std::array<unsigned, 3> index{};
    bool is_blocked = false;
    call_site site;
    unsigned mask = 0;
    int source_lane = 0;
    std::uint64_t value = 0;
    warp_exchange result{};
  };

  struct warp {
    /// Lanes that have not ended, and those of them that wait for each other.
    unsigned alive = 0, waiting = 0;
    std::array<thread_slot*, 32> lanes{};
  };

  void run_block() {
    next_thread_ = failed_threads_ = votes_ = 0;
    next_index_ = {};
    has_failed_ = is_cancelled_ = false;
    for (int first = 0; first < thread_count_; first += 32)
      warps_[first / 32].alive = ~0U >> (32 - std::min(32, thread_count_ - first));
    run_threads(slots_.front());
    while (busy_fibers_ > 0) run_another();
  }

  void run_threads(thread_slot& self) {
    if (setjmp(self.target) != 0) end_of_thread(self);
    while (next_thread_ < thread_count_ && !is_cancelled_) {
      self.thread = next_thread_++;
      self.index = next_index_;
      for (int axis = 0; axis < 3 && ++next_index_[axis] == launch_->shape.threads[axis]; ++axis)
        next_index_[axis] = 0;
      enter(self);
      try {
        launch_->kernel(launch_->arguments);
      } catch (...) {
        launch_->fail(block_, std::current_exception());
        has_failed_ = true;
      }
      end_of_thread(self);
    }
  }

  void enter(thread_slot& self) {
    current_exit = running_ = &self;
    threadIdx = self.index;
  }

  void end_of_thread(thread_slot& self) {
    if (!self.cause.empty()) {
      // As on a GPU, the others go on without it.
      fail(self, std::exchange(self.cause, {}));
      ++failed_threads_;
      open_barrier_if_ready();
    }
    warp& lanes = warps_[self.thread / 32];
    lanes.alive &= ~(1U << self.thread % 32);
    for_each_lane(lanes.waiting, [&](int lane) {
      if (lanes.waiting >> lane & 1) complete_if_ready(lanes, lanes.lanes[lane]->mask);
    });
  }

  /// The core's own stack does the scheduling, so it never has to be suspended.
  void block_until_woken(thread_slot& self) {
    if (self.stack) {
      self.stack->suspend();
    } else {
      while (self.is_blocked) run_another();
    }
    enter(self);
    if (is_cancelled_) end_thread();
  }

  void run_another() {
    if (!ready_.empty()) {
      thread_slot* next = ready_.front();
      ready_.pop_front();
      next->stack->resume();
    } else if (next_thread_ < thread_count_ && !is_cancelled_) {
      if (unused_.empty()) {
        const auto job = [](void* context) {
          thread_slot& self = *static_cast<thread_slot*>(context);
          self.owner->run_threads(self);
          --self.owner->busy_fibers_;
          self.owner->unused_.push_back(&self);
        };
        try {
          thread_slot& added = slots_.emplace_back();
          added.owner = this;
          added.stack = std::make_unique<fiber>(job, &added);
          unused_.push_back(&added);
        } catch (const std::exception&) {
          launch_->fail(block_, std::current_exception());
          has_failed_ = true;
          return cancel_stuck_threads();
        }
      }
      thread_slot* next = unused_.back();
      unused_.pop_back();
      ++busy_fibers_;
      next->stack->resume();
    } else if (!yielded_.empty()) {
      wake_yielded();
    } else {
      cancel_stuck_threads();
    }
  }

  void wake(thread_slot& blocked) {
    blocked.is_blocked = false;
    if (blocked.stack) ready_.push_back(&blocked);
  }

  void open_barrier_if_ready() {
    if (at_barrier_.empty() || static_cast<int>(at_barrier_.size()) + failed_threads_ < thread_count_) return;
    if (barrier_spans_grid_ && !launch_->wait_for_blocks()) {
      const std::string cause =
          concat("it waits at the grid's barrier at ", place_of(at_barrier_[0]->site),
                 ", which another block ended without reaching; all threads must reach it");
      // Numbered after every block, so that a failure of the block that left is the one reported.
      launch_->fail(launch_->block_count() + block_,
                    std::make_exception_ptr(
                        kernel_error(describe_fault(launch_->name, blockIdx, at_barrier_[0]->index, cause))));
      has_failed_ = is_cancelled_ = true;
    }
    for (thread_slot* each : at_barrier_) {
      each->value = votes_;
      wake(*each);
    }
    at_barrier_.clear();
    votes_ = 0;
  }

  void complete_if_ready(warp& lanes, unsigned mask) {
    const unsigned present = mask & lanes.alive;
    bool is_ready = (present & ~lanes.waiting) == 0;
    for_each_lane(is_ready ? present : 0, [&](int lane) { is_ready &= lanes.lanes[lane]->mask == mask; });
    if (!is_ready) return;
    for_each_lane(present, [&](int lane) {
      thread_slot& each = *lanes.lanes[lane];
      const thread_slot& source = present >> each.source_lane & 1 ? *lanes.lanes[each.source_lane] : each;
      each.result = {source.value, present, 0};
      for_each_lane(present, [&](int other) {
        each.result.matching |= unsigned{lanes.lanes[other]->value == each.value} << other;
      });
      wake(each);
    });
    lanes.waiting &= ~present;
  }

  void wake_yielded() {
    std::sort(yielded_.begin(), yielded_.end(),
              [](const thread_slot* a, const thread_slot* b) { return a->thread < b->thread; });
    for (std::size_t index = 0; index < yielded_.size(); ++index) {
      thread_slot& each = *yielded_[index];
      each.mask = 0;
      for (std::size_t near = index < 32 ? 0 : index - 31; near < std::min(yielded_.size(), index + 32);
           ++near) {
        const thread_slot& other = *yielded_[near];
        if (other.thread / 32 == each.thread / 32 && is_same_site(other.site, each.site))
          each.mask |= 1U << other.thread % 32;
      }
      wake(each);
    }
    yielded_.clear();
  }

  void cancel_stuck_threads() {
    if (!at_barrier_.empty()) {
      fail(*at_barrier_[0], concat("only ", at_barrier_.size(), " of the block's ", thread_count_,
                                   " threads reached the barrier at ", place_of(at_barrier_[0]->site),
                                   "; all must reach it, so move it out of the branch, or return after it"));
    }
    is_cancelled_ = true;
    for (thread_slot& each : slots_) {
      if (!each.is_blocked) continue;
      fail(each,
           "it waits in a warp function that other lanes of its mask never reach; every lane in the "
           "mask must call it, with that mask");
      wake(each);
    }
    for (warp& lanes : warps_) lanes.waiting = 0;
    at_barrier_.clear();
    yielded_.clear();
  }

  void fail(const thread_slot& failed, std::string_view cause) {
    if (std::exchange(has_failed_, true)) return;
    launch_->fail(block_, std::make_exception_ptr(
                              kernel_error(describe_fault(launch_->name, blockIdx, failed.index, cause))));
  }

  grid* launch_ = nullptr;
  std::int64_t block_ = 0;
  int thread_count_ = 0, next_thread_ = 0, busy_fibers_ = 0, failed_threads_ = 0, votes_ = 0;
  bool barrier_spans_grid_ = false;
  std::array<unsigned, 3> next_index_{};
  bool has_failed_ = false, is_cancelled_ = false;
  std::unique_ptr<std::byte[]> dynamic_shared_;
  std::byte* extern_array_ = nullptr;
  std::array<warp, 32> warps_;
  /// The first is the core's own stack.
  std::deque<thread_slot> slots_;
  thread_slot* running_ = nullptr;
  std::vector<thread_slot*> unused_, at_barrier_, yielded_;
  std::deque<thread_slot*> ready_;
};

/// Each thread keeps one, for its stacks. A plain pointer, so that destructors of static objects can still
/// launch.
block_runner& own_runner() {
  static constinit thread_local block_runner* runner = nullptr;
  struct thread_end {
    ~thread_end() { delete std::exchange(runner, nullptr); }
  };
  static thread_local const thread_end watcher;
  return runner ? *runner : *(runner = new block_runner);
}

}  // namespace

void run_blocks(grid& launch, std::int64_t first_block, std::int64_t end_block) {
  own_runner().run(launch, first_block, end_block);
}

int wait_for_block(bool vote, call_site site) {
  return block_runner::current().wait_for_block(vote, site, false);
}
void wait_for_grid(call_site site) { block_runner::current().wait_for_block(false, site, true); }
unsigned converged_lanes(call_site site) { return block_runner::current().wait_until_idle(site); }
void* dynamic_shared_memory(void* extern_array) {
  return block_runner::current().dynamic_shared(extern_array);
}

warp_exchange wait_for_warp(unsigned mask, std::uint64_t value, int source_lane) {
  return block_runner::current().wait_for_warp(mask, value, source_lane);
}

void note_idle_atomic() {
  static constinit thread_local unsigned count = 0;
  if (++count % 4096 == 0) yield_thread();
}

void yield_thread() {
  if (current_runner) current_runner->wait_until_idle({});
}

}  // namespace cupric::detail::cpu
