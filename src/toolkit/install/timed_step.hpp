#pragma once

#include <chrono>

#include "base/log.hpp"

namespace cupric::detail::toolkit {

/// Logs how long its scope took, which shows where a slow start comes from.
class timed_step {
 public:
  explicit timed_step(const char* name) : name_(name) {}
  ~timed_step() {
    log(topic::toolkit, name_, " took ", (clock::now() - start_) / std::chrono::microseconds(1), " µs");
  }

 private:
  using clock = std::chrono::steady_clock;
  const char* name_;
  clock::time_point start_ = clock::now();
};

}  // namespace cupric::detail::toolkit
