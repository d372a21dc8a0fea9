// Turning the profiler's intervals into reports. Use it under the stream order lock.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <tuple>

#include "runtime/driver/driver_api.hpp"
#include "runtime/profile/profiler.hpp"

namespace cupric::detail {
class stream;
}

namespace cupric::detail::profiler {

using clock = std::chrono::steady_clock;

struct interval {
  activity kind;
  device place;
  description what;
  /// False for the second launch of one statement.
  bool counts = true;
  /// False for one that only lends its name to those inside it.
  bool is_timed = false;
  bool is_nvtx_range = false;
  /// The one that was open on this thread before it.
  interval* outer = nullptr;

  clock::time_point opened = {};
  /// Null if it is timed by the host's clock.
  stream* on = nullptr;
  cuda::event start = nullptr, end = nullptr;
  /// The seconds of those inside it, and the same of the one that it is inside.
  std::shared_ptr<double> nested = {}, outer_nested = {};
};

bool is_recording();
void start_timing(interval& timed);
/// Takes it over. A stream's interval is reported once its work is done.
void stop_timing(std::unique_ptr<interval> timed);

/// Gathers every thread's intervals while it lives.
class recording {
 public:
  recording();
  ~recording();
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;

  void add(const interval& timed, clock::time_point start, double seconds, int lane);
  /// Waits for the intervals that are still on streams.
  profile_report finish();

 private:
  clock::time_point began_ = clock::now();
  std::map<std::tuple<activity, int, std::string>, int> row_numbers_;
  profile_report report_;
};

}  // namespace cupric::detail::profiler
