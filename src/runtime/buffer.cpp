#include "runtime/buffer.hpp"

#include "base/lock.hpp"
#include "cupric/error.hpp"
#include "runtime/gpu_context.hpp"
#include "runtime/host_pool.hpp"

namespace cupric::detail {

buffer::~buffer() {
  if (data_ == nullptr || !owned_) return;
  if (place_.is_cpu()) {
    host_pool::free(data_, bytes_);
    return;
  }
  try {
    stream& last_user = first_read_.on ? *first_read_.on : *last_write_.on;
    wait_for_all(last_user);
    last_user.gpu().pool().free(data_, bytes_, last_user);
  } catch (const error&) {
    // The driver has shut down, or the context is lost, and the memory went with it.
  }
}

void buffer::allocate() {
  if (data_ != nullptr || bytes_ == 0) return;
  if (place_.is_cpu()) {
    data_ = static_cast<std::byte*>(host_pool::allocate(bytes_));
    return;
  }
  stream& on = gpu_context::of(place_).current_stream();
  data_ = static_cast<std::byte*>(on.gpu().pool().allocate(bytes_, on));
  last_write_ = on.mark();
}

void buffer::will_read(stream& on) {
  on.wait_for(last_write_);
  if (first_read_.on == nullptr || first_read_.on == &on) {
    first_read_ = on.mark();
    return;
  }
  std::erase_if(other_reads_, [&](const stream_mark& read) { return read.on == &on; });
  other_reads_.push_back(on.mark());
}

void buffer::will_write(stream& on) {
  wait_for_all(on);
  first_read_ = {};
  other_reads_.clear();
  last_write_ = on.mark();
}

void buffer::wait_for_all(stream& on) {
  on.wait_for(last_write_);
  on.wait_for(first_read_);
  for (const stream_mark& read : other_reads_) on.wait_for(read);
}

memory_usage memory_usage_of(device on) {
  const library_lock lock;
  return on.is_cpu() ? host_pool::usage() : gpu_context::of(on).pool().usage();
}

}  // namespace cupric::detail
