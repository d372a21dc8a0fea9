#include "base/lock.hpp"

#include <memory>
#include <mutex>
#include <vector>

#include "base/os/host.hpp"

namespace cupric::detail {
namespace {

constinit std::mutex library_mutex;
/// Guarded by it.
constinit std::vector<keepsake>* to_destroy_unlocked = nullptr;

[[gnu::cold, gnu::noinline]] void unlock_and_destroy() {
  const std::unique_ptr<std::vector<keepsake>> objects(std::exchange(to_destroy_unlocked, nullptr));
  library_mutex.unlock();
}

}  // namespace

const bool library_lock::held_across_fork_ = (os::around_fork(enter, leave, leave), true);

void library_lock::lock() { library_mutex.lock(); }

void library_lock::unlock() { to_destroy_unlocked ? unlock_and_destroy() : library_mutex.unlock(); }

void library_lock::destroy_after_unlock(keepsake object) {
  if (object.get() == nullptr) return;
  if (to_destroy_unlocked == nullptr) to_destroy_unlocked = new std::vector<keepsake>;
  to_destroy_unlocked->push_back(std::move(object));
}

}  // namespace cupric::detail
