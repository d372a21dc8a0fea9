#pragma once

#include "cupric/pool.hpp"

namespace cupric::detail {

struct pointer_facts {
  /// False for ordinary host memory, and for an address that is no memory at all.
  bool is_known = false;
  memory_kind kind = memory_kind::ordinary;
  /// The number of the GPU that it is on, or -1 for the host.
  int gpu = -1;
};

/// The driver must have started.
pointer_facts ask_driver_about(const void* address);

/// Without concurrent managed access, as under WSL and on Jetson, the host faults on managed memory while any
/// kernel runs, whoever launched it. This waits until those GPUs are idle.
void wait_for_host_access_to_managed();

}  // namespace cupric::detail
