#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "gpu/schedule/schedule.hpp"
#include "runtime/queue/command.hpp"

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

/// A generated kernel's arguments: its addressing, its constants, its geometry and any staged layout. They
/// are laid out once for a schedule, and then take the memory and scalars of each launch.
class kernel_arguments {
 public:
  static constexpr std::size_t max_bytes = 4096, max_storage_extents = 32;

  /// With `has_storage_extents`, a last argument that the kernel does not have gives one for each operand.
  void lay_out(const step& work, const schedule& plan, bool has_storage_extents = false);
  /// False if the schedule depends on an operand's alignment, and that has changed.
  bool bind(const step& work);
  /// The rest is needed only by a step that `checks_indices`, and by one whose blocks share rows.
  void bind_index_report(stream& on);
  void bind_scratch(void* partials, unsigned* arrivals);
  /// For blocks that may run in any order.
  void bind_direction(bool is_backwards);
  bool checks_indices() const { return !index_reports_.empty(); }

  kernel_launch launch;

 private:
  /// A part of the constants that changes from launch to launch.
  struct field {
    bool is_address;
    /// Its offset among the arguments, and the number of its scalar or operand.
    std::uint16_t offset, number;
    /// A scalar's size, or how far an address lies from its operand's first element.
    std::int64_t bytes;
  };

  template <class Index>
  void write(const step& work, const schedule& plan);
  void write_constants(const step& work);
  void add_address(int slot, std::int64_t bytes = 0);
  template <class T>
  void put(const T& value);

  std::vector<field> fields_;
  std::vector<std::size_t> index_reports_;
  /// For each operand: the bits of its address that the schedule depends on.
  std::vector<std::uint8_t> alignment_bits_;
  std::size_t first_block_ = 0;
  bool has_storage_extents_ = false;
};

/// Changes the number of splits in arguments that were written for another.
void set_splits(kernel_launch& launch, const schedule& plan);

}  // namespace cupric::detail::gpu
