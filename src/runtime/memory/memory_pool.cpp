#include "base/lock.hpp"
#include "cupric/pool.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/memory/host_pool.hpp"
#include "runtime/memory/pinned_pool.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

pool_account& account_of(device on) {
  return on.is_cpu() ? host_pool::account() : gpu_context::of(on).pool().account();
}

}  // namespace
}  // namespace cupric::detail

namespace cupric {

using namespace detail;

pool_statistics memory_pool::statistics() const {
  const library_lock lock;
  return account_of(device_).statistics(device_.is_cpu() ? host_pool::bytes_held()
                                                         : gpu_context::of(device_).pool().bytes_held());
}

void memory_pool::reset_peak() const {
  const library_lock lock;
  account_of(device_).peak = account_of(device_).used;
}

void memory_pool::set_limit(std::optional<std::int64_t> bytes) const {
  if (bytes && *bytes < 0)
    throw error(concat("a pool's limit cannot be ", *bytes, " bytes; give 0 or more, or {} for none"));
  const library_lock lock;
  account_of(device_).limit = bytes ? static_cast<std::size_t>(*bytes) : SIZE_MAX;
  device_.is_cpu() ? host_pool::apply_limit() : gpu_context::of(device_).pool().apply_limit();
}

void memory_pool::trim() const {
  refuse_in_capture("trim");
  const library_lock lock;
  if (device_.is_gpu()) return gpu_context::of(device_).pool().trim();
  host_pool::trim();
  pinned_pool::trim();
}

}  // namespace cupric
