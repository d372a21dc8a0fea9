#include "base/lock.hpp"

#include <mutex>

#include "base/host.hpp"

namespace cupric::detail {
namespace {

// Not a recursive mutex: those record their owner's thread id, which changes in a forked child.
constinit std::mutex mutex;
constinit thread_local int depth = 0;

void acquire() {
  if (depth++ == 0) mutex.lock();
}

void release() {
  if (--depth == 0) mutex.unlock();
}

[[maybe_unused]] const bool held_across_fork = (os::around_fork(acquire, release, release), true);

}  // namespace

library_lock::library_lock() { acquire(); }
library_lock::~library_lock() { release(); }

}  // namespace cupric::detail
