#include "cpu/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/os/environment.hpp"
#include "base/os/host.hpp"
#include "base/threads/lock.hpp"

namespace cupric::detail::cpu {
namespace {

/// Waking a thread takes longer than a small job, and jobs mostly come in runs. So threads spin for a while
/// before they sleep. False if the time ran out.
bool spin_until(auto is_done) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  for (unsigned turn = 1; !is_done(); ++turn) {
    os::relax_core();
    if (turn % 16 == 0 && std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}

/// The tasks that one worker starts with. A loop's next job then finds its data in the same cores' caches,
/// and workers do not contend for one counter.
struct alignas(128) task_range {
  std::atomic<std::int64_t> next;
  std::int64_t end;
};

struct job {
  job(const std::function<void(std::int64_t, int)>& body, std::int64_t tasks)
      : body(body), ranges(std::min<std::int64_t>(tasks, worker_count())) {
    for (std::int64_t part = 0; task_range & range : ranges) {
      range.next.store(start_of_share(tasks, std::ssize(ranges), part), std::memory_order_relaxed);
      range.end = start_of_share(tasks, std::ssize(ranges), ++part);
    }
  }

  /// After its own range, a worker helps with those that follow. So the caller always takes the first task
  /// that is left, and a kernel's block may wait for an earlier one.
  void work(int worker) {
    try {
      for (std::size_t turn = 0; turn < ranges.size(); ++turn) {
        task_range& range = ranges[(worker + turn) % ranges.size()];
        // Only looking leaves a finished range's cache line shared.
        while (range.next < range.end) {
          if (const std::int64_t task = range.next++; task < range.end) body(task, worker);
        }
      }
    } catch (...) {
      for (task_range& range : ranges) range.next = range.end;
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  }

  const std::function<void(std::int64_t, int)>& body;
  std::vector<task_range> ranges;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure = {};
};

/// Where threads sleep until some atomics change. While none does, `notify` takes no lock.
class event_count {
 public:
  /// Returns once `is_done`, or at the next `notify`.
  void wait(auto is_done) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    woken_.wait(lock, [&, seen = notices_] { return notices_ != seen || is_done(); });
    --sleepers_;
  }

  void notify() {
    if (sleepers_ == 0) return;
    {
      const std::lock_guard lock(mutex_);
      ++notices_;
    }
    woken_.notify_all();
  }

 private:
  alignas(128) std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::uint64_t notices_ = 0;
};

/// A caller offers its job to each idle helper through that helper's own cache line, since with many cores a
/// shared lock takes longer than a small job. It works on the job itself, and takes back the offers that are
/// left. So a late helper costs nothing, and no caller waits for another's job.
class thread_pool {
 public:
  explicit thread_pool(int workers) : slots_(workers - 1) {
    open_jobs_.reserve(2 * slots_.size());
    try {
      for (int worker = 1; worker < workers; ++worker) std::thread([this, worker] { help(worker); }).detach();
    } catch (const std::system_error&) {
      // The process may have no more threads, and those that did start are enough.
    }
  }

  void run(job& own) {
    const auto offered = reinterpret_cast<std::uintptr_t>(&own);
    std::size_t wanted = own.ranges.size() - 1;
    for (auto slot = slots_.begin(); slot != slots_.end() && wanted > 0; ++slot) {
      std::uintptr_t found = idle;
      wanted -= slot->job.compare_exchange_strong(found, offered);
    }
    if (wanted > 0) {
      update_open_jobs([&] {
        // Allocating could throw, while helpers have the job.
        if (open_jobs_.size() < open_jobs_.capacity()) open_jobs_.push_back(&own);
      });
    }
    job_offered_.notify();
    own.work(0);
    if (wanted > 0) update_open_jobs([&] { std::erase(open_jobs_, &own); });
    for (helper_slot& slot : slots_) {
      std::uintptr_t found = slot.job;
      if (found == offered) slot.job.compare_exchange_strong(found, idle);
    }
    for (const helper_slot& slot : slots_) {
      const auto has_left = [&] { return slot.job != (offered | taken); };
      while (!spin_until(has_left)) helper_done_.wait(has_left);
    }
    if (own.failure) std::rethrow_exception(own.failure);
  }

 private:
  static constexpr std::uintptr_t idle = 0, taken = 1;

  struct alignas(128) helper_slot {
    /// `idle`, or a job's address, to which its helper adds `taken`.
    std::atomic<std::uintptr_t> job = idle;
  };

  void update_open_jobs(auto change) {
    const std::lock_guard lock(mutex_);
    change();
    has_open_jobs_ = !open_jobs_.empty();
  }

  /// Null if the slot no longer holds `expected`.
  static job* take(std::atomic<std::uintptr_t>& slot, std::uintptr_t expected, job* wanted) {
    const std::uintptr_t busy = reinterpret_cast<std::uintptr_t>(wanted) | taken;
    return slot.compare_exchange_strong(expected, busy) ? wanted : nullptr;
  }

  /// Null if there is none, or if an offer comes first.
  job* take_open_job(std::atomic<std::uintptr_t>& slot) {
    const std::lock_guard lock(mutex_);
    if (open_jobs_.empty()) return nullptr;
    std::rotate(open_jobs_.begin(), open_jobs_.begin() + 1, open_jobs_.end());
    return take(slot, idle, open_jobs_.back());
  }

  [[noreturn]] void help(int worker) {
    std::atomic<std::uintptr_t>& slot = slots_[worker - 1].job;
    for (std::uintptr_t offered = idle;;) {
      const auto has_work = [&] { return (offered = slot) != idle || has_open_jobs_; };
      // A helper that wakes too late for one job spins for the next.
      while (!spin_until(has_work)) job_offered_.wait(has_work);
      job* const own =
          offered == idle ? take_open_job(slot) : take(slot, offered, reinterpret_cast<job*>(offered));
      if (!own) continue;
      own->work(worker);
      if (has_open_jobs_) update_open_jobs([&] { std::erase(open_jobs_, own); });
      slot = idle;
      helper_done_.notify();
    }
  }

  std::vector<helper_slot> slots_;
  event_count job_offered_, helper_done_;
  std::mutex mutex_;
  /// Those that found too few helpers idle, and may have tasks left.
  std::vector<job*> open_jobs_;
  std::atomic<bool> has_open_jobs_ = false;
};

thread_pool& own_pool() {
  static constinit std::atomic<thread_pool*> pool = nullptr;
  // A forked child has none of its parent's threads.
  [[maybe_unused]] static const bool forgets_on_fork =
      (os::at_fork(nullptr, nullptr, [] { pool = nullptr; }), true);
  if (pool == nullptr) {
    const host_pool_lock lock;
    if (pool == nullptr) pool = new thread_pool(worker_count());
  }
  return *pool;
}

}  // namespace

int worker_count() {
  static const auto count =
      static_cast<int>(os::environment_count("CUPRIC_THREADS", 1, 4096).value_or(os::core_count()));
  return count;
}

void parallel_for(std::int64_t tasks, const std::function<void(std::int64_t, int)>& run) {
  if (worker_count() == 1 || tasks <= 1) {
    for (std::int64_t task = 0; task < tasks; ++task) run(task, 0);
    return;
  }
  job own(run, tasks);
  own_pool().run(own);
}

}  // namespace cupric::detail::cpu
