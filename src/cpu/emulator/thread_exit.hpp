// Ending one thread of device code on the CPU, as a GPU does: at once, and without unwinding.
#pragma once

#include <csetjmp>
#include <string>

#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::cpu {

/// Where the running device code goes when it fails.
struct thread_exit {
  std::jmp_buf target;
  std::string cause;
};

/// Null outside device code.
extern constinit thread_local thread_exit* current_exit;

/// Jumps to `current_exit`. The frames in between must own nothing.
[[noreturn]] void end_thread();

/// Runs a user's function on arrays, and throws `kernel_error` if it fails.
template <class Call>
void run_guarded(const std::string& name, Call call) {
  struct guard : thread_exit {
    guard() { current_exit = this; }
    ~guard() { current_exit = nullptr; }
  } exit;
  if (setjmp(exit.target) != 0) throw kernel_error(concat("in ", name, ": ", exit.cause));
  call();
}

}  // namespace cupric::detail::cpu
