#include "cpu/emulator/block_runner.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <thread>
#include <utility>

#include "base/sanitizer.hpp"
#include "base/threads/thread_object.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::cpu {
namespace {

constexpr std::align_val_t shared_alignment{128};
constexpr const char* no_block = ", but its calls belong to no warp or block; run it with cupric::launch";

bool is_same_site(const call_site& a, const call_site& b) {
  return a.line == b.line && a.number == b.number && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

std::string place_of(const call_site& site) { return concat(site.file, ':', site.line); }

triple following(const triple& index, const triple& extents) {
  if (index[0] + 1 < extents[0]) return {index[0] + 1, index[1], index[2]};
  return index[1] + 1 < extents[1] ? triple{0, index[1] + 1, index[2]} : triple{0, 0, index[2] + 1};
}

}  // namespace

block_runner& block_runner::own() {
  // A plain pointer, so that destructors of static objects can still launch.
  static constinit thread_local block_runner* runner = nullptr;
  struct thread_end {
    ~thread_end() { delete std::exchange(runner, nullptr); }
  };
  hold_until_thread_exit<thread_end>();
  return runner ? *runner : *(runner = new block_runner);
}

void block_runner::aligned_delete::operator()(std::byte* memory) const {
  ::operator delete(memory, shared_alignment);
}

// Blocks, and the loop over their threads.

void block_runner::run(grid& launch, std::int64_t first_block, std::int64_t end_block) {
  begin(launch);
  if (!run_rows(first_block, end_block)) {
    blockIdx = index_at(first_block, gridDim);
    run_blocks(end_block - first_block);
  }
  finish();
}

void block_runner::begin(grid& launch) {
  // Exactly the size asked for, so that a sanitizer sees an overrun.
  dynamic_shared_.reset(static_cast<std::byte*>(::operator new(launch.shape.shared_bytes, shared_alignment)));
  launch_ = &launch;
  blockDim = launch.shape.threads;
  gridDim = launch.shape.blocks;
  thread_count_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
  cluster_ = nullptr;
  cluster_start_ = 0;
  rank_ = 0;
}

void block_runner::finish() {
  if (extern_array_) unpoison(std::exchange(extern_array_, nullptr), max_shared_bytes);
}

void* block_runner::dynamic_shared(void* extern_array) {
  if (extern_array == nullptr) return dynamic_shared_.get();
  if (extern_array_ == nullptr) {
    extern_array_ = static_cast<std::byte*>(extern_array);
    poison(extern_array_ + launch_->shape.shared_bytes, max_shared_bytes - launch_->shape.shared_bytes);
  }
  return extern_array;
}

void block_runner::run_blocks(std::int64_t count) {
  current_ = this;
  blocks_left_ = count;
  start_block();
  if (CUPRIC_SETJMP(own_stack_.exit.target) != 0) end_of_thread(own_stack_);
  for (;;) {
    run_threads(own_stack_);
    if (ended_threads_ < next_thread_) switch_away(own_stack_);
    if (--blocks_left_ == 0) break;
    blockIdx = following(blockIdx, gridDim);
    start_block();
  }
  current_ = nullptr;
  current_exit = nullptr;
}

void block_runner::start_block() {
  next_thread_ = ended_threads_ = votes_ = cluster_arrivals_ = 0;
  next_index_ = {};
  has_failed_ = is_cancelled_ = false;
  cluster_arrived_ = cluster_passed_ = cluster_start_;
  for (int first = 0; first < thread_count_; first += 32)
    warps_[first / 32].start(std::min(32, thread_count_ - first));
}

void block_runner::run_threads(thread_slot& self) {
  while (next_thread_ < thread_count_ && !is_cancelled_) {
    self.index = next_index_;
    self.has_arrived = false;
    self.cluster_phase = cluster_start_;
    enter(self);
    cupric_row_end = blockDim.x;
    try {
      launch_->kernel.run_threads(launch_->arguments);
    } catch (...) {
      fail(std::current_exception());
    }
    const bool ran_whole_block = next_thread_ == 0 && threadIdx.x + 1 == cupric_row_end &&
                                 threadIdx.y + 1 == blockDim.y && threadIdx.z + 1 == blockDim.z;
    if (ran_whole_block && self.exit.cause.empty()) {
      next_thread_ = ended_threads_ = thread_count_;
    } else {
      end_of_thread(self);
    }
  }
}

/// The loop tells nobody how far it has come, so this finds out, and makes the running thread its last.
void block_runner::leave_loop(thread_slot& self) {
  cupric_row_end = 0;
  if (is_in_rows_) start_block();
  self.index = threadIdx;
  self.thread = static_cast<int>(position_of(self.index, blockDim));
  next_index_ = following(self.index, blockDim);
  const int first = std::exchange(next_thread_, self.thread + 1);
  if (first < self.thread) end_threads(first, self.thread);
  if (!is_in_rows_) return;
  // There, a thread waits only on its way to a failure, so it waits for no other.
  self.has_arrived = false;
  self.cluster_phase = cluster_start_;
  if (next_thread_ < thread_count_) end_threads(std::exchange(next_thread_, thread_count_), thread_count_);
}

void block_runner::end_of_thread(thread_slot& self) {
  if (cupric_row_end != 0) leave_loop(self);
  if (!self.exit.cause.empty()) fail(self, std::exchange(self.exit.cause, {}));
  if (self.cluster_phase > cluster_arrived_) --cluster_arrivals_;
  end_threads(self.thread, self.thread + 1);
}

/// As on a GPU, nothing waits for a thread that has ended.
void block_runner::end_threads(int first, int end) {
  ended_threads_ += end - first;
  for (int number = first / 32; number * 32 < end; ++number) {
    const int low = std::max(first - number * 32, 0), high = std::min(end - number * 32, 32);
    wake_lanes(number, warps_[number].end(~0U >> (32 - high) & ~0U << low));
  }
  if (barrier_arrivals_ > 0 && barrier_arrivals_ + ended_threads_ == thread_count_) open_barrier();
  report_cluster_arrival_if_ready();
}

// Scheduling.

block_runner::thread_slot& block_runner::next_when_none_is_ready() {
  while (ready_start_ == ready_end_) {
    if (next_thread_ < thread_count_ && !is_cancelled_) {
      if (thread_slot* idle = idle_slot()) return *idle;
    } else if (ended_threads_ == next_thread_) {
      return own_stack_;
    } else if (!at_cluster_barrier_.empty() && cluster_arrived_ > cluster_passed_ &&
               (yielded_.empty() || cluster_->have_all_reached(cluster_arrived_))) {
      cluster_->wait_for_all(cluster_arrived_);
      pass_cluster_barrier();
    } else if (!yielded_.empty()) {
      wake_yielded();
    } else {
      cancel_stuck_threads();
    }
  }
  return *ready_[ready_start_++ % max_threads];
}

/// If there is no memory for another, cancels the block and gives null.
block_runner::thread_slot* block_runner::idle_slot() {
  if (!idle_.empty()) {
    thread_slot* last = idle_.back();
    idle_.pop_back();
    return last;
  }
  const auto job = [](void* context) {
    thread_slot& self = *static_cast<thread_slot*>(context);
    block_runner& owner = *current_;
    if (CUPRIC_SETJMP(self.exit.target) != 0) owner.end_of_thread(self);
    for (;;) {
      owner.run_threads(self);
      owner.idle_.push_back(&self);
      owner.switch_away(self);
    }
  };
  try {
    idle_.reserve(max_threads);
    return &fibers_.emplace_back(+job);
  } catch (const std::exception&) {
    fail(std::current_exception());
  }
  cancel_stuck_threads();
  return nullptr;
}

// The block's barrier, and warp functions.

int block_runner::wait_for_block(bool vote, const call_site& site, bool whole_grid) {
  thread_slot& self = running();
  if (!launch_->kernel.may_cooperate)
    refuse("it reaches the barrier at ", site.file, ':', site.line, no_block);
  if (whole_grid && !launch_->shape.cooperative) refuse(grid_barrier_misuse);
  if (barrier_arrivals_ == 0) {
    barrier_site_ = site;
    barrier_spans_grid_ = whole_grid;
  } else if (!is_same_site(site, barrier_site_)) [[unlikely]] {
    refuse("it waits at the barrier at ", site.file, ':', site.line, ", while other threads wait at ",
           barrier_site_.file, ':', barrier_site_.line,
           "; all threads of a block must reach the same barrier");
  }
  self.is_blocked = true;
  at_barrier_[barrier_arrivals_++] = &self;
  votes_ += vote;
  if (barrier_arrivals_ + ended_threads_ == thread_count_) open_barrier();
  block_until_woken(self);
  return static_cast<int>(self.outcome);
}

void block_runner::open_barrier() {
  if (barrier_spans_grid_ && !launch_->wait_for_blocks()) {
    const std::string cause =
        concat("it waits at the grid's barrier at ", place_of(barrier_site_),
               ", which another block ended without reaching; all blocks must reach it");
    // Numbered after every block, so that a failure of the block that left is the one reported.
    launch_->fail(launch_->block_count() + position_of(blockIdx, gridDim),
                  std::make_exception_ptr(
                      kernel_error(describe_fault(launch_->name, blockIdx, at_barrier_[0]->index, cause))));
    has_failed_ = true;
    return cancel_stuck_threads();
  }
  const auto votes = static_cast<unsigned>(std::exchange(votes_, 0));
  for (thread_slot* each : std::span(at_barrier_).first(std::exchange(barrier_arrivals_, 0))) {
    each->outcome = votes;
    wake(*each);
  }
}

const warp_exchange& block_runner::wait_for_warp(const warp::request& asked) {
  thread_slot& self = running();
  const int number = self.thread >> 5, lane = self.thread & 31;
  if (!launch_->kernel.may_cooperate && asked.mask != 1U << lane) [[unlikely]]
    refuse("it calls a warp function with other lanes in its mask", no_block);
  if ((asked.mask >> lane & 1) == 0) [[unlikely]] {
    refuse("lane ", lane,
           " called a warp function with a mask that leaves it out; set its bit, or keep it from calling");
  }
  self.is_blocked = true;
  slot_of_[self.thread] = &self;
  wake_lanes(number, warps_[number].arrive(lane, asked));
  block_until_woken(self);
  return warps_[number].result(lane);
}

inline void block_runner::wake_lanes(int warp_number, unsigned lanes) {
  for_each_lane(lanes, [&](int lane) { wake(*slot_of_[warp_number * 32 + lane]); });
}

unsigned block_runner::wait_until_idle(const call_site& site) {
  thread_slot& self = running();
  self.site = site;
  self.is_blocked = true;
  yielded_.push_back(&self);
  block_until_woken(self);
  return self.outcome;
}

unsigned block_runner::converged_lanes(const call_site& site, std::string_view function) {
  const unsigned lanes = wait_until_idle(site);
  // g++ spells out a template's arguments.
  const bool is_alone =
      std::ranges::count(launch_->lone_lane_functions, function.substr(0, function.find('<'))) > 0;
  return is_alone ? 1U << running_->thread % 32 : lanes;
}

void block_runner::wake_yielded() {
  // They may wait for another block, and there may be more of those than cores.
  if (cluster_ != nullptr || launch_->shape.cooperative) std::this_thread::yield();
  std::ranges::sort(yielded_, {}, &thread_slot::thread);
  for (auto first = yielded_.begin(); first != yielded_.end();) {
    const thread_slot& leader = **first;
    const auto end_of_warp = std::find_if(first, yielded_.end(), [&](const thread_slot* each) {
      return each->thread / 32 != leader.thread / 32;
    });
    const auto end = std::stable_partition(
        first, end_of_warp, [&](const thread_slot* each) { return is_same_site(each->site, leader.site); });
    unsigned lanes = 0;
    for (const thread_slot* each : std::span(first, end)) lanes |= 1U << each->thread % 32;
    for (; first != end; ++first) {
      (*first)->outcome = lanes;
      wake(**first);
    }
  }
  yielded_.clear();
}

// Failures.

void block_runner::cancel_stuck_threads() {
  const auto report_barrier = [&](const thread_slot& first, std::size_t arrivals, const call_site& site) {
    fail(first, concat("only ", arrivals, " of the block's ", thread_count_ - ended_threads_,
                       " running threads reached the barrier at ", place_of(site),
                       "; all must reach it, so move it out of the branch"));
  };
  if (barrier_arrivals_ > 0) report_barrier(*at_barrier_[0], barrier_arrivals_, barrier_site_);
  if (!at_cluster_barrier_.empty())
    report_barrier(*at_cluster_barrier_[0], cluster_arrivals_, at_cluster_barrier_[0]->site);
  is_cancelled_ = true;
  const auto cancel = [&](thread_slot& each) {
    if (!each.is_blocked) return;
    fail(each,
         "it waits in a warp function that other lanes of its mask never reach; every lane in the "
         "mask must call it, with that mask");
    wake(each);
  };
  cancel(own_stack_);
  std::ranges::for_each(fibers_, cancel);
  for (warp& lanes : warps_) lanes.cancel();
  barrier_arrivals_ = 0;
  at_cluster_barrier_.clear();
  yielded_.clear();
}

void block_runner::fail(const thread_slot& failed, std::string_view cause) {
  if (!has_failed_)
    fail(std::make_exception_ptr(kernel_error(describe_fault(launch_->name, blockIdx, failed.index, cause))));
}

void block_runner::fail(std::exception_ptr failure) {
  has_failed_ = true;
  launch_->fail(position_of(blockIdx, gridDim), std::move(failure));
}

}  // namespace cupric::detail::cpu
