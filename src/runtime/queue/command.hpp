// What waits in a stream's queue.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "libs/cuda.hpp"

namespace cupric::detail {

struct launch_shape {
  std::array<unsigned, 3> blocks{1, 1, 1}, threads{1, 1, 1};
  unsigned shared_bytes = 0;
  bool cooperative = false;
  /// Blocks in each cluster. With ones, the kernel's own `__cluster_dims__` apply.
  std::array<unsigned, 3> cluster{1, 1, 1};

  bool has_cluster() const { return cluster[0] * cluster[1] * cluster[2] > 1; }

  friend bool operator==(const launch_shape&, const launch_shape&) = default;
};

/// The bytes of each of a kernel's arguments.
using argument_list = std::span<const std::span<const std::byte>>;

template <class T>
std::span<const std::byte> bytes_in(const T& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are values too
  return {reinterpret_cast<const std::byte*>(&value), sizeof(T)};
}

struct kernel_function {
  cuda::function native = nullptr;
  /// For programmatic dependent launch.
  bool may_start_early = false;

  friend bool operator==(const kernel_function&, const kernel_function&) = default;
};

cuda::launch_attribute cluster_attribute(const launch_shape& shape);

/// The GPU must be current.
void launch_now(kernel_function function, const launch_shape& shape, void** arguments, cuda::stream on);

/// A launch with copies of its arguments.
class kernel_launch {
 public:
  static constexpr std::size_t max_arguments = 24;

  void set_arguments(argument_list arguments);
  /// Quicker than `=`, since it copies no spare bytes.
  void copy(const kernel_launch& other);

  void clear_arguments() { count_ = 0, size_ = 0; }
  /// Makes room in the argument that is being written, and gives its offset among all.
  std::size_t append(std::size_t size, std::size_t alignment) {
    const std::size_t offset = (size_ + alignment - 1) & ~(alignment - 1);
    size_ = offset + size;
    if (size_ > bytes_.size()) [[unlikely]]
      grow();
    return offset;
  }
  void end_argument() { starts_[++count_] = static_cast<std::uint16_t>(append(0, 16)); }

  /// From the start of one to the end of the last. Each starts at a multiple of 16 bytes.
  std::span<std::byte> arguments_from(int position) { return std::span(bytes_).subspan(starts_[position]); }
  std::span<const std::byte> argument(int position) const {
    return std::span(bytes_).subspan(starts_[position], starts_[position + 1] - starts_[position]);
  }
  int argument_count() const { return count_; }
  std::span<const std::byte> all_arguments() const { return {bytes_.data(), starts_[count_]}; }
  bool has_arguments_of(const kernel_launch& other) const;
  std::array<void*, max_arguments> pointers();

  kernel_function function;
  launch_shape shape;

 private:
  void grow();

  /// It keeps its size, so that a slot of the queue seldom allocates.
  std::vector<std::byte> bytes_;
  std::uint32_t size_ = 0;
  std::uint16_t count_ = 0;
  std::array<std::uint16_t, max_arguments + 1> starts_{};
};

/// What a merger knows of a generated kernel. In gpu/merge/.
struct mergeable_kernel;

struct command {
  enum class form : std::uint8_t {
    launch,
    /// `action` waits for the kernel to compile, and completes the launch.
    launch_when_compiled,
    /// `action` calls the driver or a library.
    call,
    /// `action` follows the launch.
    launch_and_call,
    /// An earlier command does its work.
    merged
  };

  form kind = form::launch;
  /// Null unless it is a launch that may merge with its neighbours.
  const mergeable_kernel* mergeable = nullptr;
  /// The user chose its stream, and so may have other streams write the elements between its slices.
  bool is_on_chosen_stream = false;
  kernel_launch launch;
  /// If it throws, it is called again.
  std::function<void(kernel_launch&, cuda::stream)> action;
};

/// The commands at the front of a queue.
class command_window {
 public:
  /// The size of `ring` is a power of two.
  command_window(std::span<command> ring, std::uint64_t first, std::uint64_t end, bool may_grow)
      : ring_(ring), first_(first), size_(end - first), may_grow_(may_grow) {}

  command& operator[](std::size_t position) const { return ring_[(first_ + position) & (ring_.size() - 1)]; }
  std::size_t size() const { return size_; }
  /// Among all that the queue has had.
  std::uint64_t first() const { return first_; }
  /// Whether more commands are worth waiting for.
  bool may_grow() const { return may_grow_; }

 private:
  std::span<command> ring_;
  std::uint64_t first_;
  std::size_t size_;
  bool may_grow_;
};

/// Rewrites commands as fewer that give the same bits.
class command_merger {
 public:
  virtual ~command_merger() = default;
  /// The first is mergeable. Gives how many at the front are final, or 0 to wait for more.
  virtual std::size_t merge(const command_window& commands) = 0;
};

}  // namespace cupric::detail
