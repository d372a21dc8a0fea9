#include "cpu/emulator/block_runner.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/sanitizer.hpp"
#include "cpu/emulator/fiber.hpp"
#include "cpu/emulator/thread_indices.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::cpu {
namespace {

constinit thread_local block_runner* current_runner = nullptr;

bool is_same_site(const call_site& a, const call_site& b) {
  return a.line == b.line && a.number == b.number && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

std::string place_of(const call_site& site) { return concat(site.file, ':', site.line); }

template <class Visit>
void for_each_lane(unsigned lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace

block_runner::block_runner() { carriers_.emplace_back().owner = this; }
block_runner::~block_runner() = default;

block_runner& block_runner::current() {
  if (current_runner == nullptr)
    throw kernel_error(
        "only a kernel's threads can wait for each other or share memory; run it with cupric::launch");
  return *current_runner;
}

void block_runner::run(grid& launch, std::int64_t first_block, std::int64_t end_block) {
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
  if (extern_array_) mark_usable(std::exchange(extern_array_, nullptr), most_shared_bytes);
  current_runner = nullptr;
  current_exit = nullptr;
}

void* block_runner::dynamic_shared(void* extern_array) {
  if (extern_array == nullptr) return dynamic_shared_.get();
  if (extern_array_ == nullptr) {
    extern_array_ = static_cast<std::byte*>(extern_array);
    mark_unusable(extern_array_ + launch_->shape.shared_bytes,
                  most_shared_bytes - launch_->shape.shared_bytes);
  }
  return extern_array;
}

void block_runner::run_block() {
  next_thread_ = failed_threads_ = votes_ = 0;
  next_index_ = {};
  has_failed_ = is_cancelled_ = false;
  for (int first = 0; first < thread_count_; first += 32)
    warps_[first / 32].alive = ~0U >> (32 - std::min(32, thread_count_ - first));
  run_threads(carriers_.front());
  while (busy_fibers_ > 0) run_another();
}

void block_runner::run_threads(carrier& self) {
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

void block_runner::enter(carrier& self) {
  current_exit = running_ = &self;
  threadIdx = self.index;
}

void block_runner::end_of_thread(carrier& self) {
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

void block_runner::fail(const carrier& culprit, std::string_view cause) {
  if (std::exchange(has_failed_, true)) return;
  launch_->fail(block_, std::make_exception_ptr(
                            kernel_error(describe_fault(launch_->name, blockIdx, culprit.index, cause))));
}

/// The core's own stack does the scheduling, so it never has to be suspended.
void block_runner::block_until_woken(carrier& self) {
  if (self.stack) {
    self.stack->suspend();
  } else {
    while (self.is_blocked) run_another();
  }
  enter(self);
  if (is_cancelled_) end_thread();
}

void block_runner::run_another() {
  if (!ready_.empty()) {
    carrier* next = ready_.front();
    ready_.pop_front();
    next->stack->resume();
  } else if (next_thread_ < thread_count_ && !is_cancelled_) {
    if (unused_.empty()) {
      const auto job = [](void* context) {
        carrier& self = *static_cast<carrier*>(context);
        self.owner->run_threads(self);
        --self.owner->busy_fibers_;
        self.owner->unused_.push_back(&self);
      };
      try {
        carrier& added = carriers_.emplace_back();
        added.owner = this;
        added.stack = std::make_unique<fiber>(job, &added);
        unused_.push_back(&added);
      } catch (const std::exception&) {
        launch_->fail(block_, std::current_exception());
        has_failed_ = true;
        return cancel_stuck_threads();
      }
    }
    carrier* next = unused_.back();
    unused_.pop_back();
    ++busy_fibers_;
    next->stack->resume();
  } else if (!idlers_.empty()) {
    wake_idlers();
  } else {
    cancel_stuck_threads();
  }
}

void block_runner::wake(carrier& blocked) {
  blocked.is_blocked = false;
  if (blocked.stack) ready_.push_back(&blocked);
}

int block_runner::wait_for_block(bool vote, call_site site, bool whole_grid) {
  carrier& self = *running_;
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

void block_runner::open_barrier_if_ready() {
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
  for (carrier* each : at_barrier_) {
    each->value = votes_;
    wake(*each);
  }
  at_barrier_.clear();
  votes_ = 0;
}

warp_exchange block_runner::wait_for_warp(unsigned mask, std::uint64_t value, int source_lane) {
  carrier& self = *running_;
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

void block_runner::complete_if_ready(warp& lanes, unsigned mask) {
  const unsigned present = mask & lanes.alive;
  bool is_ready = (present & ~lanes.waiting) == 0;
  for_each_lane(is_ready ? present : 0, [&](int lane) { is_ready &= lanes.lanes[lane]->mask == mask; });
  if (!is_ready) return;
  for_each_lane(present, [&](int lane) {
    carrier& each = *lanes.lanes[lane];
    const carrier& source = present >> each.source_lane & 1 ? *lanes.lanes[each.source_lane] : each;
    each.result = {source.value, present, 0};
    for_each_lane(present, [&](int other) {
      each.result.matching |= unsigned{lanes.lanes[other]->value == each.value} << other;
    });
    wake(each);
  });
  lanes.waiting &= ~present;
}

unsigned block_runner::wait_until_idle(call_site site) {
  carrier& self = *running_;
  self.site = site;
  self.is_blocked = true;
  idlers_.push_back(&self);
  block_until_woken(self);
  return self.mask;
}

void block_runner::wake_idlers() {
  std::sort(idlers_.begin(), idlers_.end(),
            [](const carrier* a, const carrier* b) { return a->thread < b->thread; });
  for (std::size_t index = 0; index < idlers_.size(); ++index) {
    carrier& each = *idlers_[index];
    each.mask = 0;
    for (std::size_t near = index < 32 ? 0 : index - 31; near < std::min(idlers_.size(), index + 32);
         ++near) {
      const carrier& other = *idlers_[near];
      if (other.thread / 32 == each.thread / 32 && is_same_site(other.site, each.site))
        each.mask |= 1U << other.thread % 32;
    }
    wake(each);
  }
  idlers_.clear();
}

void block_runner::cancel_stuck_threads() {
  if (!at_barrier_.empty()) {
    fail(*at_barrier_[0], concat("only ", at_barrier_.size(), " of the block's ", thread_count_,
                                 " threads reached the barrier at ", place_of(at_barrier_[0]->site),
                                 "; all must reach it, so move it out of the branch, or return after it"));
  }
  is_cancelled_ = true;
  for (carrier& each : carriers_) {
    if (!each.is_blocked) continue;
    fail(each,
         "it waits in a warp function that other lanes of its mask never reach; every lane in the mask must "
         "call it, with that mask");
    wake(each);
  }
  for (warp& lanes : warps_) lanes.waiting = 0;
  at_barrier_.clear();
  idlers_.clear();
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
