#include "cpu/emulator/fiber.hpp"

#include <atomic>

#include "base/os/host.hpp"
#include "base/sanitizer.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::cpu {
namespace {

constexpr std::size_t stack_size = 256 << 10;
/// Each guard page costs two of the 65,530 mappings that a process usually may have.
constexpr int max_guarded_stacks = 12000;
constinit std::atomic<int> stacks = 0;

struct preallocated_stack {
  std::byte* top;
  boost::context::stack_context allocate() const {
    boost::context::stack_context context;
    context.size = stack_size / 2;
    context.sp = top;
    return context;
  }
  void deallocate(boost::context::stack_context&) const {}
};

}  // namespace

fiber::fiber(void (*job)(void*), void* context)
    : stack_(static_cast<std::byte*>(os::allocate_stack(stack_size, stacks < max_guarded_stacks))) {
  if (stack_ == nullptr)
    throw out_of_memory(
        "there is no memory for the stacks of a kernel's threads; launch fewer threads in each block");
  if (__tsan_create_fiber) identity_ = __tsan_create_fiber(0);
  // Staggered, or the tops of all stacks would fall in the same cache sets.
  const preallocated_stack stack{stack_ + stack_size - stacks++ % 16 * 256};
  new (&inside_) boost::context::fiber(std::allocator_arg, stack,
                                       [=, this](boost::context::fiber&& resumer) -> boost::context::fiber {
                                         outside_ = std::move(resumer);
                                         arrive(nullptr);
                                         for (;;) {
                                           job(context);
                                           suspend();
                                         }
                                       });
}

fiber::~fiber() {
  if (__tsan_destroy_fiber) __tsan_destroy_fiber(identity_);
  unpoison(stack_, stack_size);
  os::free_pages(stack_, stack_size);
  --stacks;
}

void fiber::resume() {
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(&fake_stack, stack_, stack_size);
  if (__tsan_switch_to_fiber) {
    outer_identity_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(identity_, 0);
  }
  inside_ = std::move(inside_).resume();
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void fiber::suspend() {
  void* fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&fake_stack, outer_stack_, outer_stack_size_);
  if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(outer_identity_, 0);
  outside_ = std::move(outside_).resume();
  arrive(fake_stack);
}

void fiber::arrive(void* saved_fake_stack) {
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(saved_fake_stack, &outer_stack_, &outer_stack_size_);
}

}  // namespace cupric::detail::cpu
