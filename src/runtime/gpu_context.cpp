#include "runtime/gpu_context.hpp"

#include "base/host.hpp"
#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "toolkit/driver.hpp"

namespace cupric::detail {
namespace {

constinit bool forked_with_driver = false;

std::vector<gpu_context*>& open_contexts() {
  static auto& contexts = *new std::vector<gpu_context*>;
  return contexts;
}

// A plain pointer, so that destructors of static objects can still use it after the thread's own have run.
constinit thread_local stream* first_own_stream = nullptr;

struct stream_recycler {
  ~stream_recycler() {
    const library_lock lock;
    for (; first_own_stream; first_own_stream = first_own_stream->next_of_thread) {
      first_own_stream->gpu().recycle(*first_own_stream);
    }
  }
};

int ordinal_of(device gpu) {
  int ordinal = 0;
  CUPRIC_DRIVER(cuDeviceGet, &ordinal, gpu.index());
  return ordinal;
}

cuda::context retain_primary_context(int ordinal) {
  cuda::context native = nullptr;
  CUPRIC_DRIVER(cuDevicePrimaryCtxRetain, &native, ordinal);
  return native;
}

}  // namespace

gpu_context::gpu_context(device gpu)
    : place_(gpu),
      ordinal_(ordinal_of(gpu)),
      native_(retain_primary_context(ordinal_)),
      multiprocessors_(attribute(cuda::attribute_multiprocessor_count)),
      pool_(*this) {}

gpu_context& gpu_context::of(device gpu) {
  for (gpu_context* open : open_contexts()) {
    if (open->place_ == gpu) return *open;
  }
  refuse_after_fork();
  return *open_contexts().emplace_back(new gpu_context(gpu));
}

const std::vector<gpu_context*>& gpu_context::all_open() { return open_contexts(); }

stream& gpu_context::current_stream() {
  for (stream* own = first_own_stream; own; own = own->next_of_thread) {
    if (&own->gpu() == this) return *own;
  }
  static thread_local const stream_recycler recycler;
  if (idle_streams_.empty()) idle_streams_.push_back(&streams_.emplace_back(*this));
  idle_streams_.back()->next_of_thread = first_own_stream;
  first_own_stream = idle_streams_.back();
  idle_streams_.pop_back();
  return *first_own_stream;
}

int gpu_context::attribute(int which) const {
  int value = 0;
  CUPRIC_DRIVER(cuDeviceGetAttribute, &value, which, ordinal_);
  return value;
}

context_scope::context_scope(const gpu_context& gpu) {
  refuse_after_fork();
  cuda::context current = nullptr;
  CUPRIC_DRIVER(cuCtxGetCurrent, &current);
  if (current == nullptr) {
    CUPRIC_DRIVER(cuCtxSetCurrent, gpu.native());
  } else if (current != gpu.native()) {
    CUPRIC_DRIVER(cuCtxPushCurrent_v2, gpu.native());
    pushed_ = true;
  }
}

context_scope::~context_scope() {
  cuda::context ours = nullptr;
  if (pushed_) cuda::driver().cuCtxPopCurrent_v2(&ours);
}

void refuse_after_fork() {
  if (!forked_with_driver) return;
  throw driver_error(concat("this process was forked after its parent had started the NVIDIA driver: ",
                            toolkit::describe_driver_status(cuda::error_not_initialized)));
}

void watch_for_fork() {
  [[maybe_unused]] static const bool watching =
      (os::around_fork(nullptr, nullptr, [] { forked_with_driver = true; }), true);
}

}  // namespace cupric::detail
