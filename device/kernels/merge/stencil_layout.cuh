// The arguments of a kernel that takes several steps of a stencil loop in one pass. Both sides compile this.
//
// Every array lies on one grid, by its own indices. A kernel streams along axis 0, and axis 2 is contiguous.
// A grid of two axes lacks axis 1, and a grid of one also axis 0.
#pragma once

namespace cupric::detail::kernels {

/// From `low` up to but not including `high`.
struct alignas(16) grid_box {
  int low[3], high[3];
};

struct alignas(16) grid_array {
  void* data;
  /// Where a tile leaves the elements that other tiles still read.
  void* scratch;
  int pitch[2];
};

/// One that a step reads straight from memory, such as a broadcast coefficient.
struct alignas(16) grid_operand {
  /// At the low corner of the step's box. For an iota, its value there.
  void* first;
  int stride[3];
};

struct alignas(16) grid_tiling {
  grid_box domain;
  /// That each tile takes.
  int planes;
  /// In a second launch, which only moves what the first left in scratch memory.
  int copies_borders;
};

}  // namespace cupric::detail::kernels
