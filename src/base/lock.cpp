#include "base/lock.hpp"

#include <mutex>

#include "base/host.hpp"

namespace cupric::detail {
namespace {

constinit std::mutex library_mutex;

}  // namespace

const bool library_lock::held_across_fork_ = (os::around_fork(enter, leave, leave), true);

void library_lock::lock() { library_mutex.lock(); }
void library_lock::unlock() { library_mutex.unlock(); }

}  // namespace cupric::detail
