#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace cupric::detail::cpu {

/// What the blocks of a thread block cluster share. Each rank has an OS thread, which runs that rank of one
/// cluster after another.
class cluster {
 public:
  /// How far a block has come. It grows by one at each barrier, and by `round` from one cluster to the next.
  using progress = std::uint64_t;
  static constexpr progress round = progress{1} << 40, gone = UINT64_MAX;

  explicit cluster(int size) : blocks_(size) {}

  int size() const { return static_cast<int>(blocks_.size()); }

  /// Publishes the calling thread's shared memory. Others may look once it has advanced.
  void share(int rank, std::span<std::byte> dynamic_shared);

  /// False if some rank's thread could not start. Ask once all have advanced.
  bool is_whole() const;

  void advance(int rank, progress reached);
  bool have_all_reached(progress wanted);
  void wait_for_all(progress wanted);

  struct location {
    int rank;
    std::size_t region, offset;
  };
  /// Unset unless it is in some block's shared memory. The search starts at `likely_rank`.
  std::optional<location> locate(const void* address, int likely_rank) const;
  void* address_of(const location& place) const {
    return blocks_[place.rank].memory[place.region].data() + place.offset;
  }

 private:
  struct block {
    progress reached = 0;
    std::vector<std::span<std::byte>> memory;
  };

  progress slowest() const;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<block> blocks_;
};

}  // namespace cupric::detail::cpu
