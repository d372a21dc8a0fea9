// Recording work once and launching it many times.
#pragma once

#include <cstdint>

#include "cupric/detail/erased.hpp"
#include "cupric/device.hpp"

struct CUgraph_st;

namespace cupric {

/// Captured work. It keeps the memory that it uses alive.
class CUPRIC_API graph {
 public:
  /// Holds nothing until a capture is assigned to it.
  graph() = default;
  /// Use `capture`.
  explicit graph(detail::action_ref work);

  /// Queues all of it on the current stream, in order with other uses of its arrays.
  void launch() const;

  /// Its kernels, copies and callbacks.
  std::int64_t size() const;
  /// The `CUgraph`, to look at. Null on the CPU.
  CUgraph_st* native() const;

 private:
  detail::any_owner work_;
};

/// Records what `work` has this thread queue on the current device, and runs none of it. Scalars and shapes
/// are fixed now, and arrays are read at each launch.
template <class Work>
[[nodiscard]] graph capture(Work&& work) {
  auto call = [&] { work(); };
  return graph(detail::action_ref(call));
}

}  // namespace cupric
