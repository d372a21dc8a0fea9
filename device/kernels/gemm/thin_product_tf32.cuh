// The thin product on tensor cores, where the card has them for TF32. Each thread fetches its own operands,
// so warps meet only at the end.
#pragma once

#include "device/kernels/gemm/thin_product.cuh"

namespace cupric::detail::kernels {

#if __CUDA_ARCH__ >= 800
__device__ __forceinline__ unsigned rounded_to_tf32(float value) {
  unsigned bits;
#if __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#endif
  return bits;
}

/// Takes two lines and two places of each patch, and eight thin lines. A thread gets the sums of its two
/// lines with two of those.
template <class Patch>
__device__ __forceinline__ void multiply_add(const Patch& wide, int line, int place, const float (&thin)[4],
                                             float (&sums)[4]) {
  const auto at = [&](int i, int k) { return rounded_to_tf32(wide.values[line + i][place + k]); };
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(at(0, 0)), "r"(at(1, 0)), "r"(at(0, 1)), "r"(at(1, 1)), "r"(rounded_to_tf32(thin[place])),
        "r"(rounded_to_tf32(thin[place + 1])));
}
#endif

template <int Few, bool AlongLines, class Feed>
__device__ __forceinline__ void thin_product_tf32(const Feed& feed, const thin_layout& work) {
#if __CUDA_ARCH__ >= 800
  using block_type = thin_block<Few, AlongLines, Feed>;
  constexpr int eights = (Few + 7) / 8, slabs_at_once = AlongLines ? 2 : 1;
  block_type block{feed, work};
  const float* thin_lines[eights];
#pragma unroll
  for (int e = 0; e < eights; ++e)
    thin_lines[e] = work.thin + min(8 * e + block.patch_line / 4, Few - 1) * work.thin_between;
  const auto thin_along = static_cast<typename Feed::index>(work.thin_along);
  float sums[2][eights][4] = {};

  await_earlier_kernels();
#pragma unroll 1
  for (auto first = block.first_place; first < block.depth; first += slabs_at_once * block.stride) {
    typename block_type::fetched_patch fetched[slabs_at_once];
    float thin[slabs_at_once][eights][4];
#pragma unroll
    for (int s = 0; s < slabs_at_once; ++s) {
      const auto start = first + s * block.stride;
      block.fetch(fetched[s], start);
#pragma unroll
      for (int i = 0; i < 4 * eights; ++i) {
        const int e = i / 4, k = i % 4;
        thin[s][e][k] =
            block.is_inside(start, k) ? thin_lines[e][(start + block.patch_place + k) * thin_along] : 0;
      }
    }
#pragma unroll
    for (int s = 0; s < slabs_at_once; ++s) {
      const auto wide = block.computed(fetched[s], first + s * block.stride);
#pragma unroll
      for (int i = 0; i < 4 * eights; ++i)
        multiply_add(wide, i & 2, i % 2 * 2, thin[s][i / 4], sums[i / 2 % 2][i / 4]);
    }
  }

  float* of_warps = shared_values<float, block_type::warps * block_type::results, struct warp_sums>();
  float* own = of_warps + block.warp * block_type::results + block.patch_line * Few;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int n = 0; n < 2 * eights; ++n) {
      const int j = n / 2 * 8 + threadIdx.x % 4 * 2 + n % 2;
      if (j < Few) own[i * Few + j] = sums[i / 2][n / 2][i % 2 * 2 + n % 2];
    }
  }
  block.finish(of_warps);
#else
  thin_product<Few, AlongLines>(feed, work);
#endif
}

}  // namespace cupric::detail::kernels
