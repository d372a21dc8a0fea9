// The memory that arrays come from.
#pragma once

#include <cstdint>
#include <optional>

#include "cupric/device.hpp"

namespace cupric {

enum class memory_kind : std::uint8_t {
  /// The device's own.
  ordinary,
  /// Host memory that GPUs copy to and from at full speed, without the host.
  pinned,
  /// Moves between a GPU and the host as either uses it.
  managed,
};

struct pool_statistics {
  /// By arrays and graphs.
  std::int64_t bytes_used = 0;
  /// By those, the pool and the handles of NVIDIA's libraries together.
  std::int64_t bytes_held = 0;
  /// The most that `bytes_used` has been.
  std::int64_t peak_bytes_used = 0;
  std::optional<std::int64_t> limit = {};
};

/// A device keeps the memory of freed arrays for new ones.
class CUPRIC_API memory_pool {
 public:
  explicit memory_pool(device of = current_device()) : device_(of) {}

  pool_statistics statistics() const;
  void reset_peak() const;
  /// An array that would take `bytes_used` past it throws `out_of_memory`. `{}` lifts it.
  void set_limit(std::optional<std::int64_t> bytes) const;
  /// Gives idle memory back, for other libraries and programs. Waits for the device.
  void trim() const;

 private:
  device device_;
};

}  // namespace cupric
