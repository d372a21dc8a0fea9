// Work on a GPU fails after its statement has returned. The failure belongs to the thread that queued the
// work, and to every result that came from it. Use all this under the stream order lock.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <memory>
#include <vector>

namespace cupric::detail {

class stream;
struct launch_record;

/// Where queued work reports that it failed.
class fault_source {
 public:
  virtual ~fault_source() = default;
  virtual bool has_fault() const = 0;
  /// Gives the error, and is then ready for the next. The work that reports here has finished.
  virtual std::exception_ptr take_fault() = 0;
};

/// The launch that some memory's elements came from, if it or one before it may have failed.
struct provenance {
  std::shared_ptr<launch_record> record;
  /// It was written again since, so a failure is reported once and no longer at every read.
  bool is_overwritten = false;
};

/// A stream's launches that may still fail.
struct launch_log {
  /// The sources of the launch that is being queued, or of all that a capture has.
  std::vector<std::shared_ptr<fault_source>> watched;
  /// Oldest first.
  std::deque<std::shared_ptr<launch_record>> records;
  /// How many there have been, and how many of those a synchronisation has seen finish.
  std::atomic<std::uint64_t> queued = 0, finished = 0;
};

/// Call it before queuing work that reports there.
void watch_for_faults(stream& on, std::shared_ptr<fault_source> source);

/// Gathers the provenance of what one launch uses.
class launch_inputs {
 public:
  /// `only_writes` if the launch does not read that memory.
  void add(provenance& used, bool only_writes = false) {
    if (used.record) add_record(used, only_writes);
  }

  /// The provenance of what it writes. `corrupts_results` if a fault of its own leaves made-up values there.
  /// In a capture it gives none, since the graph's launch stands for this one.
  provenance after_launch(stream& on, bool corrupts_results);

 private:
  void add_record(provenance& used, bool only_writes);

  std::vector<provenance> inputs_;
};

// Call these after waiting for a GPU. They take the stream order lock.

/// Throws a failure of this thread's work that it has not been told of. With `of_ended_threads`, also of
/// theirs.
void report_faults(bool of_ended_threads = false);
/// The same, but first a failure that this memory's elements came from.
void report_faults(provenance& read);

}  // namespace cupric::detail
