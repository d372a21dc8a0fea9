// What a device says about itself, and its links to others.
#include "base/os/host.hpp"
#include "base/threads/lock.hpp"
#include "runtime/driver/devices.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/driver/nvml.hpp"
#include "runtime/memory/host_pool.hpp"

namespace cupric {

using namespace detail;

std::string device::uuid() const { return is_cpu() ? "" : uuid_of_card(index_); }

device_telemetry device::telemetry() const {
  return is_cpu() ? device_telemetry() : telemetry_of_card(index_);
}

device_memory device::memory() const {
  const stream_order_lock lock;
  std::size_t free = 0, total = 0;
  if (is_cpu()) {
    free = host_pool::bytes_free(), total = os::usable_memory();
  } else {
    const context_scope current(gpu_context::of(*this));
    CUPRIC_DRIVER(cuMemGetInfo_v2, &free, &total);
  }
  return {static_cast<std::int64_t>(free), static_cast<std::int64_t>(total)};
}

int device::attribute(int number) const {
  if (is_cpu())
    throw error(concat("attribute ", number, " is a GPU's, and this is the CPU; check is_gpu() first"));
  int value = 0;
  const int status = cuda::driver().cuDeviceGetAttribute(&value, number, ordinal_of(*this));
  if (status == cuda::error_invalid_value) {
    throw driver_error(concat("the driver knows no device attribute ", number,
                              "; take one of CUdevice_attribute, or update the driver"));
  }
  cuda::check(status, "cuDeviceGetAttribute");
  return value;
}

bool device::can_access(device peer) const {
  if (*this == peer || is_cpu() || peer.is_cpu()) return *this == peer;
  int can = 0;
  CUPRIC_DRIVER(cuDeviceCanAccessPeer, &can, ordinal_of(*this), ordinal_of(peer));
  return can != 0;
}

void device::enable_access(device peer) const {
  if (!can_access(peer)) {
    throw driver_error(concat(*this, " has no direct link to the memory of ", peer,
                              "; ask can_access first. Copies between them work without one"));
  }
  if (*this == peer) return;
  const stream_order_lock lock;
  gpu_context &reader = gpu_context::of(*this), &owner = gpu_context::of(peer);
  const context_scope current(reader);
  const int status = cuda::driver().cuCtxEnablePeerAccess(owner.native(), 0);
  if (status != cuda::error_peer_access_enabled) cuda::check(status, "cuCtxEnablePeerAccess");
  owner.pool().share_with(reader);
}

void device::make_context_current() const {
  if (is_cpu()) return;
  const stream_order_lock lock;
  CUPRIC_DRIVER(cuCtxSetCurrent, gpu_context::of(*this).native());
}

}  // namespace cupric
