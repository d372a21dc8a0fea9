// What choosing a matrix product's route needs to know about a GPU's routines. It depends on no card, so
// every device plans a product alike.
#pragma once

#include "backend/gemm_layout.hpp"
#include "expr/plan/plan.hpp"
#include "gpu/schedule/schedule.hpp"

namespace cupric::detail::gpu {

/// Whether tiles would be mostly empty, so that its terms are best written out as an element-wise expression.
bool has_few_terms_and_lines(const gemm_layout& work);
/// Whether a call of cuBLAS would take the host longer than a reduction takes the GPU.
bool is_tiny(const gemm_layout& work);
bool suits_cublas(const gemm_layout& work);
// The shapes at which these two beat it.
bool suits_small_k(const gemm_layout& work);
bool suits_skinny(dtype type, std::int64_t rows, std::int64_t depth, std::int64_t columns, bool tf32);

/// An element-wise expression that the skinny GEMM computes as it reads its large factor.
class prologue {
 public:
  /// Takes a matrix with elements. All that it reads stays pinned while this lives.
  explicit prologue(const handle& value);

  /// Whether it is one cheap step that gives aligned packs of that width in row-major order.
  bool gives_packs_of(int width) const;

  // The rest needs that.
  /// Of the operands that are not broadcast, for one element.
  int bytes_read() const;
  const step& work() const { return planned_.steps[0]; }
  const schedule& scheduled() const { return scheduled_; }

 private:
  handle value_;
  goal goal_;
  pinned_graph graph_;
  plan planned_;
  schedule scheduled_;
};

}  // namespace cupric::detail::gpu
