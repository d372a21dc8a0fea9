#include "base/threads/background.hpp"

#include <algorithm>
#include <deque>
#include <system_error>
#include <thread>

#include "base/log.hpp"
#include "base/os/host.hpp"
#include "base/threads/exit_guard.hpp"
#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"

namespace cupric::detail {
namespace {

/// NVRTC gains nothing from more.
constexpr int max_background_threads = 8;

/// Under the host pool's lock.
struct background_tasks {
  std::deque<std::function<void()>> waiting;
  int threads = 0;
};

std::function<void()> next_task() {
  const host_pool_lock lock;
  auto& tasks = process_state<background_tasks>();
  if (tasks.waiting.empty()) return --tasks.threads, nullptr;
  std::function<void()> task = std::move(tasks.waiting.front());
  tasks.waiting.pop_front();
  return task;
}

void run_tasks() {
  while (const std::function<void()> task = next_task()) {
    try {
      exit_guard::unless_exiting(task);
    } catch (const std::exception& failure) {
      log(topic::jit, "in the background: ", failure.what());
    }
  }
}

}  // namespace

void wait_until(const std::function<bool()>& is_over) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  // The other thread may be waiting for this core.
  while (!is_over())
    std::chrono::steady_clock::now() - start < 1ms ? std::this_thread::yield()
                                                   : std::this_thread::sleep_for(50us);
}

bool start_background_thread(std::function<void()> work) try {
  std::thread([work = std::move(work)] {
    in_background_work = true;
    work();
  }).detach();
  return true;
} catch (const std::system_error&) {
  return false;
}

void run_in_background(std::function<void()> task) {
  const host_pool_lock lock;
  auto& tasks = process_state<background_tasks>();
  tasks.waiting.push_back(std::move(task));
  if (tasks.threads < std::min(os::core_count(), max_background_threads))
    tasks.threads += start_background_thread(run_tasks);
}

}  // namespace cupric::detail
