#include "runtime/transfer.hpp"

#include <cstring>

#include "base/lock.hpp"
#include "runtime/faults.hpp"
#include "runtime/gpu_context.hpp"

namespace cupric::detail {
namespace {

stream& ordered_stream(buffer& memory, bool writes) {
  const library_lock lock;
  stream& on = gpu_context::of(memory.place()).current_stream();
  memory.will_use(on, writes);
  return on;
}

}  // namespace

void download(buffer& source, std::size_t byte_offset, void* host, std::size_t bytes) {
  if (bytes == 0) return;
  if (source.place().is_cpu()) {
    std::memmove(host, source.data() + byte_offset, bytes);
    return;
  }
  stream& on = ordered_stream(source, false);
  const context_scope current(on.gpu());
  CUPRIC_DRIVER(cuMemcpyDtoHAsync_v2, host, source.data() + byte_offset, bytes, on.native());
  on.synchronize();
  report_faults();
}

void upload(buffer& destination, std::size_t byte_offset, const void* host, std::size_t bytes) {
  if (bytes == 0) return;
  if (destination.place().is_cpu()) {
    std::memmove(destination.data() + byte_offset, host, bytes);
    return;
  }
  stream& on = ordered_stream(destination, true);
  const context_scope current(on.gpu());
  CUPRIC_DRIVER(cuMemcpyHtoDAsync_v2, destination.data() + byte_offset, host, bytes, on.native());
  // If the host memory is pinned, the driver is still reading it.
  on.synchronize();
}

}  // namespace cupric::detail
