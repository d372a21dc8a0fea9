#include "base/biased.hpp"

#include "base/lock.hpp"
#include "base/os/host.hpp"

namespace cupric::detail {

void bias::take_or_revoke() {
  static constinit std::atomic<bool> is_taken = false, has_ended = false;
  if (!is_taken.exchange(true)) {
    role_ = os::can_fence_all_threads() ? role::holder : role::other;
    return;
  }
  if (!has_ended) {
    is_revoked_ = true;
    os::fence_all_threads();
    for (backoff waiting; is_busy_;) waiting.pause();
    has_ended = true;
  }
  role_ = role::other;
}

}  // namespace cupric::detail
