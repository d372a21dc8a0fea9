// The source of a kernel that only calls a lambda. Its parameters are a `lambda_space`, the packed captures,
// and the address of each captured array.
#pragma once

#include <optional>

#include "cupric/detail/lambda_kernel.hpp"
#include "gpu/schedule/for_each.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::gpu {

struct lambda_config {
  /// The number of the user's function.
  int function;
  /// Unset for `launch`.
  std::optional<for_each_config> loop;
  /// No two of its pointers reach one element.
  bool is_restricted;
  friend bool operator==(const lambda_config&, const lambda_config&) = default;
};

/// Both devices' view of a `for_each`, so that one launch serves either.
struct lambda_space {
  lambda_space() = default;
  lambda_space(const index_space& on_cpu, const for_each_schedule& plan);

  index_space on_cpu{};
  /// A `kernels::thread_space`.
  std::array<std::int64_t, 3 * max_rank + 2> on_gpu{};
};

jit::program lambda_program(const lambda_config& config);

}  // namespace cupric::detail::gpu
