#include "cpu/thread_pool.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "base/os/environment.hpp"
#include "base/os/host.hpp"

namespace cupric::detail::cpu {
namespace {

/// The caller works too, and waits only for helpers that have joined in, so a late helper costs nothing.
class thread_pool {
 public:
  explicit thread_pool(int workers) {
    try {
      for (int worker = 1; worker < workers; ++worker) std::thread([this, worker] { help(worker); }).detach();
    } catch (const std::system_error&) {
      // The process may have no more threads, and those that did start are enough.
    }
  }

  void run(std::int64_t tasks, const std::function<void(std::int64_t, int)>& body) {
    std::unique_lock lock(mutex_);
    body_ = &body;
    tasks_ = tasks;
    next_task_ = 0;
    ++job_number_;
    lock.unlock();
    job_posted_.notify_all();
    work(0);
    lock.lock();
    helpers_done_.wait(lock, [&] { return helping_ == 0; });
    body_ = nullptr;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void work(int worker) {
    try {
      for (std::int64_t task = next_task_++; task < tasks_; task = next_task_++) (*body_)(task, worker);
    } catch (...) {
      next_task_ = tasks_;
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  [[noreturn]] void help(int worker) {
    std::unique_lock lock(mutex_);
    for (std::uint64_t last_job = 0;;) {
      job_posted_.wait(lock, [&] { return body_ != nullptr && job_number_ != last_job; });
      last_job = job_number_;
      ++helping_;
      lock.unlock();
      work(worker);
      lock.lock();
      if (--helping_ == 0) helpers_done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_posted_, helpers_done_;
  const std::function<void(std::int64_t, int)>* body_ = nullptr;
  std::int64_t tasks_ = 0;
  std::atomic<std::int64_t> next_task_ = 0;
  std::uint64_t job_number_ = 0;
  int helping_ = 0;
  std::exception_ptr failure_;
};

constinit thread_pool* pool = nullptr;
constinit int pool_process = 0;

}  // namespace

int worker_count() {
  static const auto count =
      static_cast<int>(os::environment_count("CUPRIC_THREADS", 1, 4096).value_or(os::core_count()));
  return count;
}

void parallel_for(std::int64_t tasks, const std::function<void(std::int64_t, int)>& run) {
  if (worker_count() == 1 || tasks == 1) {
    for (std::int64_t task = 0; task < tasks; ++task) run(task, 0);
    return;
  }
  // A forked child has none of its parent's threads.
  if (pool_process != os::process_id()) {
    pool = new thread_pool(worker_count());
    pool_process = os::process_id();
  }
  pool->run(tasks, run);
}

}  // namespace cupric::detail::cpu
