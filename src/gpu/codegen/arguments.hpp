#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "gpu/schedule/schedule.hpp"

namespace cupric::detail::gpu {

template <class Index>
kernels::divisor<Index> divisor_of(std::int64_t number) {
  // Most splits and many extents, which spares a division.
  if (number == 1) return {1, 1, 0};
  __extension__ using wide = std::conditional_t<sizeof(Index) == 4, std::uint64_t, unsigned __int128>;
  const auto value = static_cast<std::uint64_t>(number);
  const auto shift = std::bit_width(value - 1);
  const wide multiplier = (((wide{1} << shift) - value) << (8 * sizeof(Index))) / value + 1;
  return {static_cast<Index>(value), static_cast<Index>(multiplier), static_cast<Index>(shift)};
}

/// The memory that an operand is a view of. It is null for an iota.
struct storage_extent {
  std::intptr_t start;
  std::int64_t bytes;
};

/// A generated kernel's arguments: its addressing, its constants, its geometry and any staged layout.
class kernel_arguments {
 public:
  static constexpr std::size_t max_bytes = 4096, max_storage_extents = 32;

  /// The stream is needed only if the step checks indices.
  kernel_arguments(const step& work, const schedule& plan, stream* on, void* partials, unsigned* arrivals);
  kernel_arguments(const kernel_arguments&) = delete;
  kernel_arguments& operator=(const kernel_arguments&) = delete;

  argument_list list() const { return {arguments_.data(), count_}; }
  /// Puts another argument in the place of the geometry.
  void replace_geometry(std::span<const std::byte> other) { arguments_[2] = other; }
  /// Adds one that the kernel does not have: a `storage_extent` for each operand.
  void add_storage_extents(const step& work);

 private:
  template <class Index>
  void write(const step& work, const schedule& plan, stream* on, void* partials, unsigned* arrivals);
  /// Ends one argument, and begins the next.
  void end_argument();
  void put_bytes(const void* bytes, std::size_t size, std::size_t alignment);
  template <class T>
  void put(const T& value) {
    put_bytes(&value, sizeof(T), alignof(T));  // NOLINT(bugprone-sizeof-expression): pointers are values too
  }

  alignas(16) std::array<std::byte, max_bytes + max_storage_extents * sizeof(storage_extent)> bytes_;
  std::size_t start_ = 0, size_ = 0, count_ = 0;
  std::array<std::span<const std::byte>, 5> arguments_;
};

/// Changes the number of splits in arguments that were written for another.
void set_splits(kernel_launch& launch, const schedule& plan);

}  // namespace cupric::detail::gpu
