// The shapes at which our own kernels beat cuBLAS. They depend on no card, so every device plans a product
// alike.
#pragma once

#include "backend/gemm_layout.hpp"

namespace cupric::detail::gpu {

bool suits_small_k(const gemm_layout& work);
bool suits_skinny(dtype type, std::int64_t rows, std::int64_t depth, std::int64_t columns, bool tf32);

}  // namespace cupric::detail::gpu
