#pragma once

#include <boost/context/fiber.hpp>
#include <cstddef>

namespace cupric::detail::cpu {

/// A stackful coroutine, which starts its job again whenever it is resumed while idle.
class fiber {
 public:
  fiber(void (*job)(void*), void* context);
  /// Only while idle.
  ~fiber();
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  /// Returns when the job has suspended or finished.
  void resume();
  /// From inside the job.
  void suspend();

 private:
  void arrive(void* saved_fake_stack);

  std::byte* stack_;
  // Never destroyed, which would unwind an idle stack that owns nothing.
  union {
    boost::context::fiber inside_;
  };
  boost::context::fiber outside_;
  const void* outer_stack_ = nullptr;
  std::size_t outer_stack_size_ = 0;
  // ThreadSanitizer's names for this stack and for the resumer's.
  void* identity_ = nullptr;
  void* outer_identity_ = nullptr;
};

}  // namespace cupric::detail::cpu
