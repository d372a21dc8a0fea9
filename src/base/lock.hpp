#pragma once

#include "cupric/detail/erased.hpp"

namespace cupric::detail {

/// Guards everything that host threads share: expression graphs, pools, caches and the order of work on
/// streams. A thread may take it again. Waiting for a GPU's result normally happens without it.
class library_lock {
 public:
  library_lock() { enter(); }
  ~library_lock() { leave(); }
  library_lock(const library_lock&) = delete;
  library_lock& operator=(const library_lock&) = delete;

  /// For a user's object, whose destructor may take locks of its own, such as Python's. Call it under the
  /// lock.
  static void destroy_after_unlock(keepsake object);

  /// Frees the lock while it lives, however often this thread has taken it.
  class released {
   public:
    released() {
      if (depth_before_ > 0) unlock();
    }
    ~released() {
      if (depth_before_ > 0) lock();
      depth_ = depth_before_;
    }
    released(const released&) = delete;
    released& operator=(const released&) = delete;

   private:
    int depth_before_ = std::exchange(depth_, 0);
  };

 private:
  static void enter() {
    if (depth_++ == 0) lock();
  }
  static void leave() {
    if (--depth_ == 0) unlock();
  }
  static void lock();
  static void unlock();

  // Not a recursive mutex: those record their owner's thread id, which changes in a forked child.
  static inline constinit thread_local int depth_ = 0;
  static const bool held_across_fork_;
};

}  // namespace cupric::detail
