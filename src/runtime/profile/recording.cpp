#include "runtime/profile/recording.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"
#include "cupric/error.hpp"
#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail::profiler {
namespace {

constexpr std::size_t max_trace_events = 1'000'000, usual_intervals_in_flight = 256;

using seconds_type = std::chrono::duration<double>;

/// Places a GPU's events on the host's clock.
class gpu_clock {
 public:
  explicit gpu_clock(const gpu_context& gpu) {
    const context_scope current(gpu);
    CUPRIC_DRIVER(cuStreamCreateWithPriority, &idle_stream_, cuda::stream_non_blocking, 0);
    anchor_ = take_event();
  }

  /// The two clocks drift apart, and the driver's differences have only a float's digits.
  void keep_in_step() {
    if (clock::now() - anchor_time_ < std::chrono::seconds(1)) return;
    CUPRIC_DRIVER(cuEventRecord, anchor_, idle_stream_);
    CUPRIC_DRIVER(cuEventSynchronize, anchor_);
    anchor_time_ = clock::now();
  }

  clock::time_point time_of(cuda::event reached) const {
    return anchor_time_ +
           std::chrono::duration_cast<clock::duration>(seconds_type(cuda::seconds_between(anchor_, reached)));
  }

  cuda::event take_event() {
    if (spare_events_.empty()) return cuda::make_event(0);
    const cuda::event spare = spare_events_.back();
    spare_events_.pop_back();
    return spare;
  }
  void give_back(cuda::event spare) { spare_events_.push_back(spare); }

 private:
  cuda::stream idle_stream_ = nullptr;
  cuda::event anchor_ = nullptr;
  clock::time_point anchor_time_;
  std::vector<cuda::event> spare_events_;
};

struct recorder_state {
  std::vector<recording*> recordings;
  /// In the order in which they ended, so each comes after those inside it.
  std::deque<std::unique_ptr<interval>> in_flight;
  std::map<const gpu_context*, gpu_clock> clocks;
};

recorder_state& recorder() { return process_state<recorder_state>(); }

gpu_clock& clock_of(const gpu_context& gpu) { return recorder().clocks.try_emplace(&gpu, gpu).first->second; }

void deliver(const interval& timed, clock::time_point start, double seconds, int lane) {
  if (timed.outer_nested) *timed.outer_nested += seconds;
  for (recording* each : recorder().recordings) each->add(timed, start, seconds, lane);
}

/// False if the oldest has not finished, and the caller would rather not wait.
bool deliver_oldest(bool waits) {
  auto& in_flight = recorder().in_flight;
  gpu_context& gpu = in_flight.front()->on->gpu();
  const context_scope current(gpu);
  if (!waits && !cuda::is_complete(in_flight.front()->end)) return false;
  const std::unique_ptr<interval> timed = std::move(in_flight.front());
  in_flight.pop_front();
  CUPRIC_DRIVER(cuEventSynchronize, timed->end);
  gpu_clock& its_clock = clock_of(gpu);
  its_clock.keep_in_step();
  deliver(*timed, std::max(its_clock.time_of(timed->start), timed->opened),
          cuda::seconds_between(timed->start, timed->end), timed->on->number());
  its_clock.give_back(timed->start);
  its_clock.give_back(timed->end);
  return true;
}

}  // namespace

bool is_recording() { return !recorder().recordings.empty(); }

void start_timing(interval& timed) {
  if (timed.on == nullptr) {
    timed.opened = clock::now();
    return;
  }
  const context_scope current(timed.on->gpu());
  timed.start = clock_of(timed.on->gpu()).take_event();
  timed.end = clock_of(timed.on->gpu()).take_event();
  timed.opened = clock::now();
  CUPRIC_DRIVER(cuEventRecord, timed.start, timed.on->native());
}

void stop_timing(std::unique_ptr<interval> timed) {
  if (timed->on == nullptr)
    return deliver(*timed, timed->opened, seconds_type(clock::now() - timed->opened).count(),
                   thread_number());
  const context_scope current(timed->on->gpu());
  CUPRIC_DRIVER(cuEventRecord, timed->end, timed->on->native());
  recorder().in_flight.push_back(std::move(timed));
  while (recorder().in_flight.size() > usual_intervals_in_flight && deliver_oldest(false)) {
  }
}

recording::recording() {
  const stream_order_lock lock;
  recorder().recordings.push_back(this);
  ++listeners;
}

recording::~recording() {
  const stream_order_lock lock;
  std::erase(recorder().recordings, this);
  --listeners;
}

void recording::add(const interval& timed, clock::time_point start, double seconds, int lane) {
  if (timed.opened < began_) return;
  const auto [found, is_new] = row_numbers_.try_emplace({timed.kind, timed.place.index(), timed.what.name},
                                                        static_cast<int>(report_.rows_.size()));
  if (is_new) report_.rows_.push_back({timed.kind, timed.what.name, timed.place});
  profile_row& row = report_.rows_[found->second];
  row.count += timed.counts;
  row.time += seconds_type(std::max(seconds - (timed.nested ? *timed.nested : 0), 0.0));
  row.bytes += timed.what.bytes;
  if (report_.events_.size() == max_trace_events) {
    ++report_.events_left_out_;
    return;
  }
  report_.events_.push_back({found->second, lane, timed.on != nullptr, seconds_type(start - began_).count(),
                             seconds, timed.what.bytes});
}

profile_report recording::finish() {
  const stream_order_lock lock;
  while (!recorder().in_flight.empty()) deliver_oldest(true);
  std::erase(recorder().recordings, this);
  report_.wall_time_ = clock::now() - began_;

  const std::vector<profile_row> rows = report_.rows_;
  std::vector<int> longest_first(rows.size()), places(rows.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::sort(longest_first.begin(), longest_first.end(),
            [&](int a, int b) { return rows[a].time > rows[b].time; });
  for (int place = 0; place < std::ssize(rows); ++place) {
    report_.rows_[place] = rows[longest_first[place]];
    places[longest_first[place]] = place;
  }
  for (trace_event& event : report_.events_) event.row = places[event.row];
  return std::move(report_);
}

}  // namespace cupric::detail::profiler
