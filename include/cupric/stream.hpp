// Streams, events and timing. On the CPU, work is done by the time that it has been queued.
#pragma once

#include <concepts>

#include "cupric/detail/erased.hpp"
#include "cupric/device.hpp"

struct CUevent_st;
struct CUstream_st;

namespace cupric {

class event;
class stream;

namespace detail {

class stream;
struct stream_access;

/// One of the `stream_scope`s that a thread is in.
struct stream_choice {
  stream* on;
  const stream_choice* outer;
};

CUPRIC_API std::chrono::duration<double> time_action(action_ref work);

}  // namespace detail

struct stream_options {
  cupric::device device = current_device();
  /// As in CUDA, lower numbers go first. The device clamps it to its range.
  int priority = 0;
};

/// A queue of work on one device. Copies name the same queue, and its work goes on when they are gone.
class CUPRIC_API stream {
 public:
  stream() : stream(stream_options{}) {}
  explicit stream(const stream_options& options);
  /// A `CUstream` or `cudaStream_t` that stays its owner's. Null is the current device's default stream.
  static stream borrow(CUstream_st* native);

  stream(const stream& other);
  stream& operator=(const stream& other);
  ~stream();

  cupric::device device() const;
  int priority() const;
  /// Null on the CPU. Inside a capture, the stream that is being captured.
  CUstream_st* native() const;

  /// Waits for the work queued so far, and throws if some of it failed.
  void synchronize() const;
  bool is_done() const;

  /// Makes later work wait, without blocking the host. Arrays need neither: they order their own uses.
  void wait(const event& earlier) const;
  void wait(const stream& other) const;

  /// Has a host thread call `callback` after the work queued so far, and before later work. It must not
  /// use cupric or CUDA. What it throws comes out of the next synchronisation.
  template <class Callback>
  void enqueue(Callback callback) const {
    enqueue_erased(std::move(callback), [](void* erased) { (*static_cast<Callback*>(erased))(); });
  }

  friend bool operator==(const stream&, const stream&) = default;

 private:
  friend detail::stream_access;
  explicit stream(detail::stream* queue);
  void enqueue_erased(detail::any_owner callback, void (*call)(void*)) const;

  /// Null on the CPU.
  detail::stream* queue_ = nullptr;
};

/// Where this thread's work on a device goes: that of its innermost `stream_scope`, or else its own.
CUPRIC_API stream current_stream(device on = current_device());

/// Makes a stream this thread's current one for that stream's device, until the scope ends.
class CUPRIC_API stream_scope {
 public:
  explicit stream_scope(const stream& on);
  ~stream_scope();
  stream_scope(const stream_scope&) = delete;
  stream_scope& operator=(const stream_scope&) = delete;

 private:
  stream stream_;
  detail::stream_choice choice_;
};

/// A point in a stream's work. One that has not been recorded counts as done.
class CUPRIC_API event {
 public:
  /// Marks the work queued so far, in place of any earlier mark.
  void record(const stream& on = current_stream());

  void synchronize() const;
  bool is_done() const;
  /// The `CUevent` or `cudaEvent_t`. Null until it has been recorded on a GPU.
  CUevent_st* native() const;

 private:
  friend detail::stream_access;
  detail::any_owner state_;
};

/// The time between two events of one device. Waits for both.
CUPRIC_API std::chrono::duration<double> elapsed(const event& start, const event& end);

/// How long the current device takes over the work that `work` queues, on any of its streams. Waits for it.
template <std::invocable Work>
std::chrono::duration<double> elapsed(Work&& work) {
  auto call = [&] { work(); };
  return detail::time_action(detail::action_ref(call));
}

}  // namespace cupric
