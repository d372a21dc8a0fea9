#pragma once

#include <chrono>
#include <string_view>

#include "base/text.hpp"

namespace cupric::detail {

/// The values that `CUPRIC_DEBUG` takes.
enum class topic { toolkit, jit, code, memory };

bool logging(topic subject);
void write_log(topic subject, std::string_view message);

template <class... Pieces>
void log(topic subject, const Pieces&... pieces) {
  if (logging(subject)) write_log(subject, concat(pieces...));
}

/// One line on stderr, whatever `CUPRIC_DEBUG` says.
void warn(std::string_view message);

/// Logs how long its scope took, which shows where a slow start comes from.
class scoped_timer {
 public:
  explicit scoped_timer(const char* name) : name_(name) {}
  ~scoped_timer() {
    log(topic::toolkit, name_, " took ", (clock::now() - start_) / std::chrono::microseconds(1), " µs");
  }

 private:
  using clock = std::chrono::steady_clock;
  const char* name_;
  clock::time_point start_ = clock::now();
};

}  // namespace cupric::detail
