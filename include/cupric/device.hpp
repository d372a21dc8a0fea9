#pragma once

#include <compare>
#include <iosfwd>
#include <string>
#include <vector>

#include "cupric/detail/api.hpp"

namespace cupric {

/// A GPU's compute capability: 9.0 for an H100. The CPU's is 0.0.
struct compute_capability {
  int major = 0;
  int minor = 0;
  friend auto operator<=>(const compute_capability&, const compute_capability&) = default;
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
