// GPU memory for a CUDA-aware MPI. Between the ranks of a node it uses legacy IPC, which refuses the memory
// of a stream-ordered pool.
#pragma once

#include <vector>

#include "expr/graph/node.hpp"

namespace cupric::detail::ranks {

/// Keeps some for later calls, since `cuMemAlloc` is slow and MPI registers each new block.
class message_buffers {
 public:
  /// A row-major array, whose memory is taken again once nothing names it.
  handle take(dtype type, const shape& extents, device gpu);

 private:
  handle block_of_at_least(std::int64_t bytes, device gpu);

  std::vector<handle> kept_;
};

}  // namespace cupric::detail::ranks
