// A few long lines times their own transpose, as in a covariance. BLAS packs such a factor twice, and shares
// out only the small result among its threads.
#pragma once

#include "backend/gemm_layout.hpp"

namespace cupric::detail::cpu {

/// For a product whose two factors are the same lines.
bool suits_gram(const gemm_layout& work);
void multiply_as_gram(const gemm_layout& work, const void* matrix, void* results);

}  // namespace cupric::detail::cpu
