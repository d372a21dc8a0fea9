// The thin product on tensor cores, where the card has them for TF32. Each thread fetches its own operands,
// so warps meet only at the end.
#pragma once

#include "device/kernels/thin_product.cuh"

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
  const auto at = [&](int i, int k) { return rounded_to_tf32(wide.at(line + i, place + k)); };
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(at(0, 0)), "r"(at(1, 0)), "r"(at(0, 1)), "r"(at(1, 1)), "r"(rounded_to_tf32(thin[place])),
        "r"(rounded_to_tf32(thin[place + 1])));
}
#endif

template <int Few, bool AlongLines>
__device__ __forceinline__ void thin_product_tf32(const thin_layout& work) {
#if __CUDA_ARCH__ >= 800
  using block_type = thin_block<Few, AlongLines>;
  constexpr int eights = (Few + 7) / 8, slabs_at_once = AlongLines ? 4 : 1;
  block_type block(work);
  const int own_line = block.patch_line / 4;
  const float* thin_source =
      work.thin + (block.first_place + block.patch_place) * work.thin_along + own_line * work.thin_between;
  float sums[2][eights][4] = {};

  await_earlier_kernels();
#pragma unroll 1
  for (long long start = block.first_place; start < work.depth;) {
    typename block_type::patch wide[slabs_at_once];
    float thin[slabs_at_once][eights][4];
#pragma unroll
    for (int s = 0; s < slabs_at_once; ++s, start += block.stride) {
      const int depth = block.depth_of_slab(start);
      wide[s] = block.next_patch(depth);
#pragma unroll
      for (int i = 0; i < 4 * eights; ++i) {
        const int e = i / 4, k = i % 4;
        const bool is_inside = block.patch_place + k < depth && 8 * e + own_line < Few;
        thin[s][e][k] = is_inside ? thin_source[k * work.thin_along + 8 * e * work.thin_between] : 0;
      }
      thin_source += block.stride * work.thin_along;
    }
#pragma unroll
    for (int s = 0; s < slabs_at_once; ++s) {
#pragma unroll
      for (int i = 0; i < 4 * eights; ++i)
        multiply_add(wide[s], i & 2, i % 2 * 2, thin[s][i / 4], sums[i / 2 % 2][i / 4]);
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
  thin_product<Few, AlongLines>(work);
#endif
}

}  // namespace cupric::detail::kernels
