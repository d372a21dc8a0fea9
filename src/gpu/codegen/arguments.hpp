#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "gpu/schedule/schedule.hpp"

namespace cupric::detail::gpu {

template <class Index>
kernels::divisor<Index> divisor_of(std::int64_t number) {
  __extension__ using wide = std::conditional_t<sizeof(Index) == 4, std::uint64_t, unsigned __int128>;
  const auto value = static_cast<std::uint64_t>(number);
  const auto shift = std::bit_width(value - 1);
  const wide multiplier = (((wide{1} << shift) - value) << (8 * sizeof(Index))) / value + 1;
  return {static_cast<Index>(value), static_cast<Index>(multiplier), static_cast<Index>(shift)};
}

/// A generated kernel's arguments: its addressing, its constants, its geometry and any staged layout.
class kernel_arguments {
 public:
  static constexpr std::size_t max_bytes = 4096;

  kernel_arguments(const step& work, const schedule& plan, stream& on, void* partials, unsigned* arrivals);
  kernel_arguments(const kernel_arguments&) = delete;
  kernel_arguments& operator=(const kernel_arguments&) = delete;

  void** pointers() { return starts_.data(); }

 private:
  template <class Index>
  void write(const step& work, const schedule& plan, stream& on, void* partials, unsigned* arrivals);
  void begin_argument(int position);
  void put_bytes(const void* bytes, std::size_t size, std::size_t alignment);
  template <class T>
  void put(const T& value) {
    put_bytes(&value, sizeof(T), alignof(T));  // NOLINT(bugprone-sizeof-expression): pointers are values too
  }

  alignas(16) std::array<std::byte, max_bytes> bytes_;
  std::size_t size_ = 0;
  std::array<void*, 4> starts_{};
};

}  // namespace cupric::detail::gpu
