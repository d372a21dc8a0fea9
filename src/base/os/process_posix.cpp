// Implements host.hpp, environment.hpp, child_process.hpp and shared_library.hpp.
#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/os/child_process.hpp"
#include "base/os/environment.hpp"
#include "base/os/files.hpp"
#include "base/os/host.hpp"
#include "base/os/shared_library.hpp"
#include "base/text.hpp"
#include "base/threads/exit_guard.hpp"
#include "base/threads/process_state.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::os {
namespace {

struct locale_state {
  std::mutex mutex;
  int scopes = 0;
  std::string of_process;
  locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
};

// A child can be running before its id is known, so an interrupt that comes then is deferred.
constexpr pid_t none = 0, starting = -1;
std::atomic<pid_t> running_child = none;
std::atomic<int> deferred_interrupt = 0;

void on_interrupt(int number) {
  if (const pid_t child = running_child; child == starting) {
    deferred_interrupt = number;
  } else if (child != none) {
    kill(child, number);
  } else {
    signal(number, SIG_DFL);
    raise(number);
  }
}

}  // namespace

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

const void* binary_base_address(const void* address) {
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

void at_thread_exit(void (*action)(void*)) {
  abi::__cxa_thread_atexit(action, nullptr, reinterpret_cast<void*>(&at_thread_exit));
}

void fence_all_threads() {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
      syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
    return;
  // A sandbox may have forbidden it since. No core keeps a store to itself for this long.
  usleep(50'000);
}

bool can_fence_all_threads() {
  const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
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
    // The threads that did start share all the tasks.
  }
  try_work(0);
  helpers.clear();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::int64_t> environment_count(const char* name, std::int64_t least, std::int64_t most) {
  const auto text = environment(name);
  if (!text) return std::nullopt;
  std::int64_t count = 0;
  const char* end = text->data() + text->size();
  const auto parsed = std::from_chars(text->data(), end, count);
  if (parsed.ec != std::errc() || parsed.ptr != end || count < least || count > most) {
    throw error(concat(name, " is \"", *text, "\"; set it to a whole number from ", least, " to ", most));
  }
  return count;
}

c_locale_scope::c_locale_scope() {
  auto& state = process_state<locale_state>();
  const std::lock_guard lock(state.mutex);
  if (state.scopes++ == 0) state.of_process = std::setlocale(LC_ALL, nullptr);
  former_ = uselocale(state.plain);
}

c_locale_scope::~c_locale_scope() {
  auto& state = process_state<locale_state>();
  const std::lock_guard lock(state.mutex);
  if (--state.scopes == 0 && state.of_process != std::setlocale(LC_ALL, nullptr))
    std::setlocale(LC_ALL, state.of_process.c_str());
  uselocale(former_);
}

variable_map all_variables() {
  variable_map variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const auto equals = setting.find('=');
    if (equals != setting.npos) variables.emplace(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return variables;
}

void replace_process(const std::vector<std::string>& command) {
  execvp(command[0].c_str(), const_cast<char**>(c_strings(command).data()));
  throw std::system_error(errno, std::generic_category(), command[0]);
}

child_result run_child(const std::vector<std::string>& command, const variable_map& variables,
                       bool show_output, const std::string& output_file) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : variables) settings.emplace_back(name).append("=").append(value);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), command[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (show_output) {
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
  }
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = none;
  running_child = starting;
  const int failure = posix_spawn(&child, command[0].c_str(), &actions, nullptr,
                                  const_cast<char**>(c_strings(command).data()),
                                  const_cast<char**>(c_strings(settings).data()));
  running_child = failure == 0 ? child : none;
  if (const int number = deferred_interrupt.exchange(0)) on_interrupt(number);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  child_result result;
  std::array<char, 4096> buffer{};
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(ends[0], buffer.data(), buffer.size()))) {
    if (count < 0) break;
    result.errors.append(buffer.data(), count);
  }
  close(ends[0]);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), command[0]);

  // A program that ignores SIGCHLD gets no status, so callers also check what the child produced.
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  running_child = none;
  result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) == 1; }

void pass_interrupts_to_children() {
  for (const int number : {SIGINT, SIGTERM}) {
    if (signal(number, on_interrupt) == SIG_IGN) signal(number, SIG_IGN);
  }
}

shared_library::shared_library(const std::string& name) {
  const exit_guard loading(teardown::at_unload);
  handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) problem_ = dlerror();
  exit_guard::note_load();
}

std::string shared_library::path() const {
  const link_map* map = nullptr;
  return handle_ && dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

void* shared_library::symbol(const char* name) const { return handle_ ? dlsym(handle_, name) : nullptr; }

void shared_library::unload() {
  if (handle_ != nullptr) dlclose(std::exchange(handle_, nullptr));
}

std::string loaded_library_path(const std::string& name) {
  std::string found = '/' + name;
  const auto match = [](dl_phdr_info* info, std::size_t, void* data) {
    std::string& ending = *static_cast<std::string*>(data);
    if (!std::string_view(info->dlpi_name).ends_with(ending)) return 0;
    ending = info->dlpi_name;
    return 1;
  };
  return dl_iterate_phdr(match, &found) != 0 ? found : "";
}

}  // namespace cupric::detail::os
