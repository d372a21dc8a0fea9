#pragma once

#include <array>
#include <cstddef>

#include "gpu/schedule.hpp"

namespace cupric::detail::gpu {

/// A generated kernel's three arguments: its addressing, its constants and its geometry.
class kernel_arguments {
 public:
  kernel_arguments(const step& work, const schedule& plan, void* partials, unsigned* arrivals);
  kernel_arguments(const kernel_arguments&) = delete;
  kernel_arguments& operator=(const kernel_arguments&) = delete;

  void** pointers() { return starts_.data(); }

 private:
  template <class Index>
  void write(const step& work, const schedule& plan, void* partials, unsigned* arrivals);
  void begin_argument(int position);
  void put_bytes(const void* bytes, std::size_t size, std::size_t alignment);
  template <class T>
  void put(const T& value) {
    put_bytes(&value, sizeof value, alignof(T));
  }

  alignas(16) std::array<std::byte, 4096> bytes_;
  std::size_t size_ = 0;
  std::array<void*, 3> starts_{};
};

}  // namespace cupric::detail::gpu
