#include "base/threads/lock.hpp"
#include "cupric/pool.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/memory/host_pool.hpp"
#include "runtime/memory/pinned_pool.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric {

using namespace detail;

pool_statistics memory_pool::statistics() const {
  if (device_.is_cpu()) return host_pool::statistics();
  const stream_order_lock lock;
  device_pool& pool = gpu_context::of(device_).pool();
  return pool.account().statistics(pool.bytes_held());
}

void memory_pool::reset_peak() const {
  if (device_.is_cpu()) return host_pool::reset_peak();
  const stream_order_lock lock;
  pool_account& account = gpu_context::of(device_).pool().account();
  account.peak = account.used;
}

void memory_pool::set_limit(std::optional<std::int64_t> bytes) const {
  if (bytes && *bytes < 0)
    throw error(concat("a pool's limit cannot be ", *bytes, " bytes; give 0 or more, or {} for none"));
  const std::size_t limit = bytes ? static_cast<std::size_t>(*bytes) : SIZE_MAX;
  if (device_.is_cpu()) return host_pool::set_limit(limit);
  const stream_order_lock lock;
  device_pool& pool = gpu_context::of(device_).pool();
  pool.account().limit = limit;
  pool.apply_limit();
}

void memory_pool::trim() const {
  refuse_in_capture("trim");
  const stream_order_lock lock;
  if (device_.is_gpu()) return gpu_context::of(device_).pool().trim();
  host_pool::trim();
  pinned_pool::trim();
}

}  // namespace cupric
