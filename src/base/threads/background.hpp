// Threads that work ahead of the user's. Whatever they fail at, a user's thread does again and reports.
#pragma once

#include <functional>

namespace cupric::detail {

/// Set on those threads, and on a user's while it does their work. Another thread may be waiting for that
/// work under the stream order lock, so the work must not take the lock.
inline constinit thread_local bool in_background_work = false;

/// Spins at first, since most waits for such a thread are shorter than a sleep.
void wait_until(const std::function<bool()>& is_over);

/// False if the system refuses a thread.
bool start_background_thread(std::function<void()> work);

/// Runs it soon on one of a few threads, which end when they have nothing to do. It is dropped if the process
/// is exiting, and so is any exception of its own.
void run_in_background(std::function<void()> task);

}  // namespace cupric::detail
