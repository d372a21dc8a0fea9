#include "base/os/host.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <system_error>
#include <thread>
#include <vector>

#include "base/os/files.hpp"
#include "base/text.hpp"

namespace cupric::detail::os {

int core_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : get_nprocs();
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const auto separator = line.find(": ");
    if (line.starts_with("model name") && separator != std::string::npos) return line.substr(separator + 2);
  }
  return "CPU";
}

std::optional<std::uint64_t> job_memory_limit(const std::string& system_root) {
  std::optional<std::uint64_t> lowest;
  // A limit on any ancestor of the control group binds too.
  const auto read_upwards = [&](const std::string& root, std::string group, const char* file) {
    for (;; group.erase(group.rfind('/'))) {
      std::uint64_t limit = 0;
      const bool limited =
          std::ifstream(concat(system_root, root, group, file)) >> limit && limit < std::uint64_t{1} << 62;
      if (limited) lowest = std::min(limit, lowest.value_or(limit));
      if (group.find('/') == std::string::npos) break;
    }
  };
  std::ifstream groups(system_root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::")) read_upwards("/sys/fs/cgroup", line.substr(3), "/memory.max");
    if (const auto at = line.find(":memory:"); at != std::string::npos) {
      read_upwards("/sys/fs/cgroup/memory", line.substr(at + 8), "/memory.limit_in_bytes");
    }
  }
  return lowest;
}

std::uint64_t usable_memory() {
  struct sysinfo info {};
  sysinfo(&info);
  const std::uint64_t installed = (std::uint64_t{info.totalram} + info.totalswap) * info.mem_unit;
  return std::min(installed, job_memory_limit().value_or(installed));
}

void* allocate_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_HUGEPAGE);
  return pages;
}

void* allocate_stack(std::size_t bytes, bool guarded) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  if (guarded) mprotect(pages, getpagesize(), PROT_NONE);
  return pages;
}

void free_pages(void* pages, std::size_t bytes) { munmap(pages, bytes); }

const void* binary_holding(const void* address) {
  Dl_info found{};
  dladdr(address, &found);
  return found.dli_fbase;
}

std::string program_path() { return real_path("/proc/self/exe"); }

int process_id() { return getpid(); }

bool is_main_thread() { return gettid() == getpid(); }

void end_thread_at_once() {
  syscall(SYS_exit, 0);
  __builtin_unreachable();
}

void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

// Not std::async, whose thread-local state in libstdc++ would stop dlopen from loading this library.
void run_in_parallel(int workers, const std::function<void(int)>& work) {
  std::vector<std::exception_ptr> failures(workers);
  const auto try_work = [&](int worker) {
    try {
      work(worker);
    } catch (...) {
      failures[worker] = std::current_exception();
    }
  };
  std::vector<std::jthread> helpers;
  helpers.reserve(workers);
  try {
    for (int worker = 1; worker < workers; ++worker) helpers.emplace_back(try_work, worker);
  } catch (const std::system_error&) {
    // Those that did start share all the pieces.
  }
  try_work(0);
  helpers.clear();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace cupric::detail::os
