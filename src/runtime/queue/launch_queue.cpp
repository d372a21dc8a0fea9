#include "runtime/queue/launch_queue.hpp"

#include <atomic>
#include <thread>

#include "base/os/environment.hpp"
#include "base/os/host.hpp"
#include "base/text.hpp"
#include "base/threads/background.hpp"
#include "base/threads/exit_guard.hpp"
#include "cupric/error.hpp"
#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail {
namespace {

using namespace std::chrono_literals;

/// Enough for the user's thread to get through the body of a long loop while its first kernel compiles.
constexpr std::size_t ring_size = 512;
constexpr std::size_t usual_argument_bytes = 512;
/// So many launches go straight to an idle GPU, or to a thread that still spins, while the first batch
/// gathers.
constexpr int launches_before_a_burst = 1;
/// A loop that waits after fewer launches than this loses more by the handover than it gains.
constexpr int short_burst = 4;
/// A statement that takes longer than this gains little from a cheaper launch.
constexpr auto max_gap_in_a_burst = 10us;
/// Commands stop waiting for others once none has come for this long. The second is for `queue_mode::always`.
constexpr auto pause_that_ends_a_burst = 20us, long_pause = 5000us;
/// Each look at the count of commands takes its cache line from the user's thread.
constexpr auto poll_interval = 4us;
/// Waking a thread takes about 50 µs, so it spins first. After a long sleep it ends.
constexpr auto spin_time = 300us;
constexpr auto sleep_time = 1s;
/// After this a flush does its own work, since the thread may have no core.
constexpr auto max_wait_for_thread = 30us;

queue_mode mode_from_environment() {
  const std::string text = os::environment("CUPRIC_QUEUE").value_or("on");
  if (text == "on") return queue_mode::on;
  if (text == "off") return queue_mode::off;
  if (text == "always") return queue_mode::always;
  throw error(concat("CUPRIC_QUEUE is \"", text, "\"; set it to on, off or always"));
}

std::atomic<queue_mode>& mode_setting() {
  static std::atomic<queue_mode> mode = mode_from_environment();
  return mode;
}

}  // namespace

queue_mode current_queue_mode() { return mode_setting().load(std::memory_order_relaxed); }
queue_mode set_queue_mode(queue_mode mode) { return mode_setting().exchange(mode); }

bool launch_queue::is_in_a_burst(bool is_long) {
  if (const queue_mode mode = current_queue_mode(); mode != queue_mode::on) return mode == queue_mode::always;
  if (has_waited_.load(std::memory_order_relaxed) || min_direct_launches_ == 0) {
    has_waited_.store(false, std::memory_order_relaxed);
    const std::uint64_t launches = direct_launches_ + count_ - first_since_wait_;
    min_direct_launches_ = launches < short_burst && launches > 0 ? short_burst : launches_before_a_burst;
    direct_launches_ = 0, first_since_wait_ = count_;
    // A thread that is still spinning starts it as soon, and spares this one the launch.
    if (min_direct_launches_ == launches_before_a_burst && thread_ == thread_state::awake) {
      note_direct_launch(is_long), ++first_since_wait_;
      return is_next_wanted_ = true;
    }
  }
  static const bool has_spare_core = os::core_count() > 1;
  if (is_long && direct_launches_ > 0 && has_spare_core &&
      clock::now() - last_direct_launch_ < pause_that_ends_a_burst)
    return true;
  return direct_launches_ >= min_direct_launches_ && has_spare_core &&
         clock::now() - last_direct_launch_ < max_gap_in_a_burst;
}

void launch_queue::note_direct_launch(bool is_long) {
  direct_launches_ = std::min(direct_launches_ + 1, short_burst);
  if (is_long || direct_launches_ >= min_direct_launches_) last_direct_launch_ = clock::now();
}

command& launch_queue::next_slot() {
  if (ring_.empty()) ring_.resize(ring_size);
  const std::uint64_t number = count_;
  const auto has_room = [&] { return number - issued_.load(std::memory_order_acquire) < ring_size; };
  if (!has_room()) {
    wait_until([&] { return has_room() || thread_ != thread_state::awake; });
    if (!has_room()) flush();
  }
  command& slot = ring_[number % ring_size];
  slot.kind = command::form::launch;
  slot.mergeable = nullptr;
  return slot;
}

void launch_queue::push() {
  const std::uint64_t count = ++count_;
  // With no fence, this may miss a thread that is just going to sleep. That thread looks again soon.
  pushed_.store(count, std::memory_order_release);
  if (std::exchange(is_next_wanted_, false)) wanted_.store(count, std::memory_order_release);
  if (thread_ != thread_state::awake) wake();
  // The background thread read these last. Unless the ring is nearly full, it is done with them.
  if (count + 2 - issued_.load(std::memory_order_acquire) > ring_size) return;
  os::prefetch_for_writing(bytes_in(ring_[(count + 1) % ring_size]));
  // A merged launch has left far more there than the next will write.
  const std::span<const std::byte> arguments = ring_[count % ring_size].launch.all_arguments();
  os::prefetch_for_writing(arguments.first(std::min(arguments.size(), usual_argument_bytes)));
}

void launch_queue::wake() {
  std::unique_lock lock(sleeping_);
  const thread_state former = thread_.exchange(thread_state::awake);
  if (former == thread_state::asleep) woken_.notify_one();
  if (former != thread_state::none || start_background_thread([this] { serve(); })) return;
  thread_ = thread_state::none;
  lock.unlock();
  flush();
}

void launch_queue::flush_commands() {
  // First, so that a thread that the exit stops in a library holds no lock of the queue.
  const exit_guard calling;
  const context_scope current(gpu_);
  cuda::as_background_work([&] {
    const std::uint64_t end = pushed_;
    // The background thread has the graphs and the driver's data in its cache.
    wanted_ = end;
    for (const auto start = clock::now();
         issued_ < end && thread_ == thread_state::awake && clock::now() - start < max_wait_for_thread;)
      os::relax_core();
    std::unique_lock lock(issuing_, std::defer_lock);
    wait_until([&] { return issued_ >= end || lock.try_lock(); });
    if (lock) issue(pushed_, false);
  });
}

void launch_queue::serve() {
  while (issue_while_busy() && sleep_until_pushed()) {
  }
}

/// False if the thread must end, and leave the commands to `flush`.
bool launch_queue::issue_while_busy() try {
  constexpr int polls_between_yields = 8;
  std::uint64_t seen = 0, polls = 0;
  for (auto last_push = clock::now();;) {
    const auto now = clock::now();
    const std::uint64_t wanted = wanted_, end = pushed_;
    const bool is_new = std::exchange(seen, end) != end;
    if (is_new) last_push = now;
    const bool may_wait =
        now - last_push < (current_queue_mode() == queue_mode::always ? long_pause : pause_that_ends_a_burst);
    if (issued_ >= end) {
      if (now - last_push > spin_time) return true;
    } else if (std::unique_lock lock(issuing_, std::defer_lock);
               (is_new || !may_wait || issued_ < wanted) && lock.try_lock()) {
      const auto work = [&] {
        const context_scope current(gpu_);
        if (issued_ < wanted) issue(wanted, false);
        issue(end, may_wait);
      };
      if (!exit_guard::unless_exiting(work)) throw error("the process is exiting");
    } else if (now - last_push > spin_time) {
      // Another thread is flushing, and waits for a kernel to compile.
      std::this_thread::sleep_for(spin_time);
    }
    if (++polls % polls_between_yields == 0) std::this_thread::yield();
    while (wanted_ == wanted && clock::now() - now < poll_interval) os::relax_core();
  }
} catch (const std::exception&) {
  thread_ = thread_state::none;
  return false;
}

bool launch_queue::sleep_until_pushed() {
  std::unique_lock lock(sleeping_);
  thread_ = thread_state::asleep;
  const auto is_needed = [&] { return thread_ == thread_state::awake || issued_ != pushed_; };
  const bool has_work =
      woken_.wait_for(lock, spin_time, is_needed) || woken_.wait_for(lock, sleep_time, is_needed);
  thread_ = has_work ? thread_state::awake : thread_state::none;
  return has_work;
}

/// Each command's lines come from another core, which takes about 100 ns unless many are on their way.
void launch_queue::prefetch(std::uint64_t end) {
  constexpr std::uint64_t most_at_once = 64;
  const std::uint64_t first = std::max(prefetched_, batched_);
  prefetched_ = std::clamp(end, first, first + most_at_once);
  for (std::uint64_t number = first; number < prefetched_; ++number)
    os::prefetch_for_reading(bytes_in(ring_[number % ring_size]));
  for (std::uint64_t number = first; number < prefetched_; ++number)
    os::prefetch_for_reading(ring_[number % ring_size].launch.all_arguments());
}

/// With `may_wait`, commands that could join later ones in a batch or a merged kernel stay.
void launch_queue::issue(std::uint64_t end, bool may_wait) {
  using form = command::form;
  constexpr int commands_seen_ahead = 32;
  const auto run_action = [&](command& own, form afterwards) {
    issue_batch(batch_.size(), own.kind != form::call || is_worth_a_graph_before_a_call(batch_));
    own.action(own.launch, native_);
    own.action = nullptr, own.kind = afterwards;
  };
  if (is_gpu_idle_.load(std::memory_order_relaxed)) is_gpu_idle_ = false, batch_limit_ = first_batch_size;
  while (batched_ < end) {
    if (prefetched_ < std::min(end, batched_ + commands_seen_ahead)) prefetch(end);
    command& next = ring_[batched_ % ring_size];
    if (next.mergeable && batched_ >= merged_) {
      merged_ = batched_ + merger->merge({ring_, batched_, end, may_wait});
      if (merged_ == batched_) break;
    }
    if (next.kind == form::launch_when_compiled) run_action(next, form::launch);
    if (next.kind == form::launch || next.kind == form::launch_and_call) {
      if (batch_.size() == max_batch_size) issue_batch(batch_size(signatures_));
      if (batch_.size() >= batch_limit_)
        issue_batch(batch_.size()), batch_limit_ = std::min(2 * batch_limit_, max_batch_size);
      batch_.push_back(&next.launch);
      signatures_.push_back(node_signature(next.launch));
      numbers_.push_back(batched_);
      if (next.kind == form::launch_and_call) next.kind = form::call;
    }
    if (next.kind == form::call) run_action(next, form::merged);
    ++batched_;
  }
  // Commands in the batch keep their slots, and merged ones could fill the ring.
  issue_batch(may_wait && batched_ - issued_ < ring_size / 4 ? 0 : batch_.size());
}

void launch_queue::issue_batch(std::size_t size, bool may_replay) {
  if (may_replay && graphs_.replay({batch_.data(), size}, {signatures_.data(), size}, native_))
    return drop_from_batch(size);
  for (; size > 0; --size) {
    launch_now(batch_[0]->function, batch_[0]->shape, batch_[0]->pointers().data(), native_);
    drop_from_batch(1);
  }
  drop_from_batch(0);
}

void launch_queue::drop_from_batch(std::size_t count) {
  const auto drop = [&](auto& items) { items.erase(items.begin(), items.begin() + count); };
  drop(batch_), drop(signatures_), drop(numbers_);
  // A needless store would take the cache line from the user's thread.
  if (const std::uint64_t front = numbers_.empty() ? batched_ : numbers_[0]; front != issued_)
    issued_ = front;
}

}  // namespace cupric::detail
