#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

#include "base/sanitizer.hpp"

// Boost's switch is a call that never returns, which makes the processor mispredict the returns after it.
// The inline one names every register, so it is only for builds that use no others.
#if defined(__x86_64__) && defined(__LP64__) && !defined(__AVX512F__) && !defined(__APX_F__)
#define CUPRIC_INLINE_FIBER_SWITCH
#endif

namespace cupric::detail::cpu {

/// A stack, and the place where its code was suspended. Fibers of one OS thread switch straight to each
/// other.
class fiber {
 public:
  /// The OS thread's own stack.
  fiber() = default;
  /// The job starts at the first switch to it, and must not return.
  fiber(void (*job)(void*), void* context);
  /// It does not unwind, so the suspended frames must own nothing.
  ~fiber();
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  /// From this fiber, which is running. Returns when another switches back to it.
  void switch_to(fiber& next) {
    if (__sanitizer_start_switch_fiber || __tsan_switch_to_fiber) [[unlikely]]
      return switch_under_sanitizer(next);
    jump(next);
  }

  /// Starts to fetch the frames that it will return to.
  void prefetch() const {
#ifdef CUPRIC_INLINE_FIBER_SWITCH
    for (const int offset : {0, 64, 128}) __builtin_prefetch(static_cast<char*>(saved_.stack) + offset, 1);
#endif
  }

 private:
  void jump(fiber& next);
  void switch_under_sanitizer(fiber& next);
  void arrive_under_sanitizer(void* fake_stack);
  void prepare(std::byte* top);
  [[noreturn]] static void start(fiber* previous, fiber* self);

#ifdef CUPRIC_INLINE_FIBER_SWITCH
  struct registers {
    void *stack, *frame, *instruction;
  } saved_{};
#else
  boost::context::detail::fcontext_t saved_ = nullptr;
#endif
  void (*job_)(void*) = nullptr;
  void* context_ = nullptr;
  /// Null for the OS thread's.
  std::byte* allocation_ = nullptr;
  // What the sanitizers need.
  fiber* previous_ = nullptr;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* identity_ = nullptr;
};

#ifdef CUPRIC_INLINE_FIBER_SWITCH
inline void fiber::jump(fiber& next) {
  static_assert(offsetof(fiber, saved_) == 0);
  // These two registers are also the parameters of `start`.
  fiber *from = this, *to = &next;
  __asm__ __volatile__(
      "leaq 1f(%%rip), %%rax\n\t"
      "movq %%rsp, 0(%0)\n\t"
      "movq %%rbp, 8(%0)\n\t"
      "movq %%rax, 16(%0)\n\t"
      "movq 0(%1), %%rsp\n\t"
      "movq 8(%1), %%rbp\n\t"
      "jmpq *16(%1)\n"
      "1:"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1",
        "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
        "xmm14", "xmm15", "cc", "memory");
}
#endif

}  // namespace cupric::detail::cpu
