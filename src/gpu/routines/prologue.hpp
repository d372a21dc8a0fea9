// An element-wise expression that a hand-written kernel computes as it reads it, through
// device/kernels/gemm/feed.cuh.
#pragma once

#include <string>

#include "expr/plan/plan.hpp"
#include "gpu/codegen/arguments.hpp"
#include "gpu/routines/routine_context.hpp"

namespace cupric::detail::gpu {

class prologue {
 public:
  /// Takes a matrix with elements. All that it reads stays pinned while this lives.
  explicit prologue(const handle& value);

  /// Whether it is one cheap step that gives aligned packs of that width in row-major order.
  bool gives_packs_of(int width) const;

  // The rest needs that.
  /// Of the operands that are not broadcast, for one element.
  int bytes_read() const;
  /// Equal for equal `source`.
  std::string key() const;
  /// Defines `kernels::form`.
  std::string source() const;
  /// The first two are the form's `addressing` and `constants`. It orders their memory on the stream.
  kernel_arguments arguments(routine_context& on) const;

 private:
  const step& work() const { return planned_.steps[0]; }

  handle value_;
  goal goal_;
  pinned_graph graph_;
  plan planned_;
  schedule scheduled_;
};

}  // namespace cupric::detail::gpu
