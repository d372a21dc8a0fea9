#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "cupric/detail/api.hpp"
#include "cupric/detail/version_check.hpp"

namespace cupric {

/// A GPU's compute capability: 9.0 for an H100. The CPU's is 0.0.
struct compute_capability {
  int major = 0;
  int minor = 0;
  friend auto operator<=>(const compute_capability&, const compute_capability&) = default;
};

/// The commoner of the driver's attributes, under its numbers.
enum class device_attribute {
  max_threads_per_block = 1,
  max_shared_bytes_per_block = 97,
  constant_bytes = 9,
  warp_size = 10,
  max_registers_per_block = 12,
  clock_kilohertz = 13,
  multiprocessors = 16,
  is_integrated = 18,
  has_ecc = 32,
  pci_bus = 33,
  memory_clock_kilohertz = 36,
  memory_bus_bits = 37,
  l2_cache_bytes = 38,
  max_threads_per_multiprocessor = 39,
  copy_engines = 40,
  shared_bytes_per_multiprocessor = 81,
  registers_per_multiprocessor = 82,
  has_managed_memory = 83,
  max_blocks_per_multiprocessor = 106,
};

struct device_memory {
  std::int64_t free_bytes = 0;
  std::int64_t total_bytes = 0;
};

/// What NVML reads off a card now. Each is empty if the card or its driver does not say.
struct device_telemetry {
  /// How much of the last sampling period some kernel ran, and the memory was in use.
  std::optional<int> utilization_percent = {}, memory_utilization_percent = {};
  std::optional<int> temperature_celsius = {};
  std::optional<double> power_watts = {}, power_limit_watts = {};
  std::optional<int> clock_megahertz = {}, memory_clock_megahertz = {};
};

/// The CPU or one GPU.
class CUPRIC_API device {
 public:
  static constexpr device cpu() { return device(-1); }
  /// Throws, with the cause, unless that GPU exists and can run code.
  static device gpu(int index = 0);

  constexpr bool is_cpu() const { return index_ < 0; }
  constexpr bool is_gpu() const { return index_ >= 0; }
  /// The GPU's number, or -1 for the CPU.
  constexpr int index() const { return index_; }
  std::string name() const;
  compute_capability capability() const;
  /// As nvidia-smi and `CUDA_VISIBLE_DEVICES` write it. Empty for the CPU.
  std::string uuid() const;
  device_memory memory() const;
  device_telemetry telemetry() const;

  /// Any `CUdevice_attribute` or `cudaDeviceAttr`. The CPU has none.
  int attribute(int number) const;
  int attribute(device_attribute which) const { return attribute(static_cast<int>(which)); }

  /// Whether it has a direct link to the other's memory.
  bool can_access(device peer) const;
  /// Lets its kernels and copies use that link.
  void enable_access(device peer) const;

  /// Points this thread's own calls of the driver and the CUDA runtime at this GPU.
  void make_context_current() const;

  friend bool operator==(device, device) = default;

 private:
  constexpr explicit device(int index) : index_(index) {}
  int index_;
};

/// The GPUs that can run code.
CUPRIC_API std::vector<device> devices();

/// Whether a GPU can run code.
CUPRIC_API bool functional() noexcept;

/// Where this thread creates arrays.
CUPRIC_API device current_device();

/// Makes a device this thread's current one until the scope ends.
class CUPRIC_API device_scope {
 public:
  explicit device_scope(device on);
  ~device_scope();
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

 private:
  device device_;
  const device* outer_;
};

/// Waits for the work that any thread has queued through cupric, and throws if some of it failed.
CUPRIC_API void synchronize();

/// Prints `cpu` or `gpu:0`, as `CUPRIC_DEVICE` spells them.
CUPRIC_API std::ostream& operator<<(std::ostream& out, device d);
CUPRIC_API std::ostream& operator<<(std::ostream& out, compute_capability capability);

}  // namespace cupric
