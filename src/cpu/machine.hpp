#pragma once

#include <memory>
#include <vector>

#include "cpu/program.hpp"
#include "cpu/tile.hpp"

namespace cupric::detail::cpu {

/// Uninitialised memory that starts on a cache line.
class scratch {
 public:
  explicit scratch(std::size_t bytes) : lines_(new line[bytes / sizeof(line) + 1]) {}
  std::byte* data() const { return lines_[0].bytes; }

 private:
  struct alignas(64) line {
    std::byte bytes[64];
  };
  std::unique_ptr<line[]> lines_;
};

/// One worker's values for a program, over one tile at a time.
class machine {
 public:
  /// No tile has more than `capacity` elements.
  machine(const program& code, int capacity);

  void run_pass(int pass, const tile& area);
  /// The per-row values that can be computed once so many passes are done, with the totals of the last one
  /// already in their slots. `rows` has height 1, and the tiles that follow at most `height`.
  void run_row_values(int passes_done, const tile& rows, int height);
  void store(bool per_row, const tile& area);

  const void* value(int index) const { return values_[index]; }
  /// A locating reduction's second input, which may first have to be written to `room`.
  const std::int64_t* positions(int index, const tile& area, void* room) const;
  std::byte* slot(int index) const { return memory_.data() + code_.bindings[index].slot * slot_bytes_; }

 private:
  void run(int index, const tile& area);

  const program& code_;
  const step& work_;
  std::size_t slot_bytes_;
  scratch memory_;
  std::vector<const void*> values_;
};

}  // namespace cupric::detail::cpu
