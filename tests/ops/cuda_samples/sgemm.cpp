// Kernels in the style of tutorials on matrix products.
#include "products.hpp"
#include "sgemm/tensor_cores.cuh"
#include "sgemm/tiling.cuh"

namespace cupric::test {
namespace {

const std::string tiling = "sgemm/tiling.cuh", tensor_cores = "sgemm/tensor_cores.cuh";

TEST(Sgemm, SharedMemory) {
  expect_product<sgemm_shared<16>>(tiling, {.threads = 256, .blocks = {3, 2}}, 30, 41, 37);
}

TEST(Sgemm, BlockTiling) {
  expect_product<sgemm_block_tiling<32, 64, 8, 4, 8>>(tiling, {.threads = 64, .blocks = {2, 2}}, 64, 128, 24);
}

TEST(Sgemm, Vectorised) {
  expect_product<sgemm_vectorized<32, 32, 8>>(tiling, {.threads = 64, .blocks = {3, 2}}, 64, 96, 24);
}

TEST(Sgemm, WarpTiling) {
  expect_product<sgemm_warp_tiling<64, 128, 8, 32, 64, 128>>(tiling, {.threads = 128, .blocks = {1, 2}}, 128,
                                                             128, 24);
}

TEST(Sgemm, TensorCoresFromSharedMemory) {
  expect_product<wmma_gemm_staged>(tensor_cores, {.threads = 128, .blocks = {2, 1}}, 64, 128, 32);
}

template <int M, int N, int K, class In, class Out, class Element = In>
void expect_wmma_product() {
  using detail::own_spelling;
  expect_product<wmma_gemm<M, N, K, In, Out, Element>, own_spelling<In>, own_spelling<Out>, Out>(
      tensor_cores, {.threads = {64, 2}, .blocks = {2, 1}}, 3 * M, 2 * N, 32, true);
}

TEST(Sgemm, TensorCoresOnHalves) {
  expect_wmma_product<16, 16, 16, __half, float>();
  expect_wmma_product<32, 8, 16, __half, __half>();
}
TEST(Sgemm, TensorCoresOnBfloat16) { expect_wmma_product<8, 32, 16, __nv_bfloat16, float>(); }
TEST(Sgemm, TensorCoresOnTf32) { expect_wmma_product<16, 16, 8, float, float, wmma::precision::tf32>(); }
TEST(Sgemm, TensorCoresOnDoubles) { expect_wmma_product<8, 8, 4, double, double>(); }
TEST(Sgemm, TensorCoresOnBytes) {
  expect_wmma_product<16, 16, 16, signed char, int>();
  expect_wmma_product<8, 32, 16, unsigned char, int>();
}

}  // namespace
}  // namespace cupric::test
