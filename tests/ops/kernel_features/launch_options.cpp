// Clusters, fast maths and architecture-specific targets.
#include "ops/kernel/kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void number_blocks(int* out) { out[blockIdx.y * gridDim.x + blockIdx.x] = blockIdx.y * 10 + blockIdx.x; }
  __global__ void add_cluster_size(int* out) {
    if (blockIdx.x == gridDim.x - 1) out[0] += __clusterSizeInBlocks(), out[1] = gridDim.x;
  }
  __global__ void halve_and_take_sine(float* a) { a[0] = a[0] / 2, a[1] = sinf(a[1]); }
  __global__ void fused_or_not(float* a) { a[0] = a[0] * a[1] + a[2]; }
)
// clang-format on

namespace cupric::test {
namespace {

bool has_clusters() {
  if (on_gpu()) return current_device().capability().major >= 9;
  return !compiles_for_gpu() || std::atoi(std::getenv("CUPRIC_VERIFY") + 3) >= 90;
}

bool mentions_part(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

TEST(Clusters, RunEveryBlock) {
  SKIP_UNLESS(has_clusters(), "needs compute capability 9.0");
  const auto out = zeros<int>({2, 4});
  launch<number_blocks>({.blocks = {4, 2}, .cluster = {2, 2}}, out);
  EXPECT_TRUE(holds(out, {2, 4}, {0, 1, 2, 3, 10, 11, 12, 13}));
}

TEST(Clusters, MustDivideTheGridAndFitTheDevice) {
  SKIP_UNLESS(has_clusters(), "needs compute capability 9.0");
  const auto out = zeros<int>(64);
  EXPECT_REFUSED(kernel_error, launch<number_blocks>({.blocks = 7, .cluster = 2}, out), "(7, 1, 1)",
                 "(2, 1, 1)", "round");
  EXPECT_REFUSED(kernel_error, launch<number_blocks>({.blocks = 4, .cluster = {1, 2}}, out),
                 "whole clusters");
  EXPECT_REFUSED(kernel_error, launch<number_blocks>({.blocks = 32, .cluster = 32}, out), "from 1 to 16");
  EXPECT_REFUSED(kernel_error, launch<number_blocks>({.cluster = 0}, out), "from 1 to 16");
  EXPECT_REFUSED(kernel_error, launch<number_blocks>({.cluster = {-1, -1}}, out), "from 1 to 16");
}

TEST(Clusters, CanBeCooperative) {
  SKIP_UNLESS(has_clusters(), "needs compute capability 9.0");
  const std::int64_t blocks = resident_blocks<number_blocks>({.threads = 1024, .cluster = 4});
  ASSERT_GT(blocks, 0);
  EXPECT_EQ(blocks % 4, 0);
  const auto out = zeros<int>(blocks);
  launch<number_blocks>({.threads = 1024, .blocks = blocks, .cooperative = true, .cluster = 4}, out);
  EXPECT_TRUE(follows(out, blocks, [](auto i) { return i; }));
}

const kernel_module& cluster_kernels() {
  static const auto kernels = kernel_module::from_source(R"(
    __device__ void add_size(int* out) {
      int size;
      asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
      if (blockIdx.x == gridDim.x - 1) out[0] += size, out[1] = gridDim.x;
    }
    __global__ void any_size(int* out) { add_size(out); }
    __global__ void __cluster_dims__(4) fours(int* out) { add_size(out); }
    __global__ void __cluster_dims__(16) sixteens(int* out) { add_size(out); })");
  return kernels;
}

TEST(Clusters, KeepTheirSizeThroughTheQueueAndGraphs) {
  SKIP_UNLESS(has_clusters(), "needs compute capability 9.0");
  const auto out = zeros<int>(2);
  const detail::queue_mode usual = detail::set_queue_mode(detail::queue_mode::always);
  const std::int64_t replayed = detail::current_statistics().launches_replayed;
  const int turns = on_gpu() ? 500 : 2;
  for (const int size : {2, 1, 4, 2}) {
    for (int turn = 0; turn < turns; ++turn)
      launch<add_cluster_size>({.blocks = 16 + 8 * (turn % 2), .cluster = size}, out);
  }
  capture([&] { launch<add_cluster_size>({.blocks = 8, .cluster = 8}, out); }).launch();
  EXPECT_TRUE(holds(out, {9.0 * turns + 8, 8}));
  EXPECT_EQ(detail::current_statistics().launches_replayed > replayed, on_gpu());
  detail::set_queue_mode(usual);
}

TEST(Clusters, ComeFromTheKernelsOwnDimensions) {
  SKIP_UNLESS(on_gpu() && has_clusters(), "needs a GPU with clusters");
  const auto fours = cluster_kernels().kernel<void(int*)>("fours");
  const auto out = zeros<int>(2);
  for (int turn = 0; turn < 500; ++turn) fours.launch({.blocks = 8}, out);
  fours.launch({.blocks = 8, .cluster = 4}, out);
  fours.launch(cover(9, {.threads = 1}), out);
  EXPECT_TRUE(holds(out, {4 * 502, 12}));
  EXPECT_REFUSED(kernel_error, fours.launch({.blocks = 6}, out), "whole clusters of (4, 1, 1)");
  EXPECT_REFUSED(kernel_error, fours.launch({.blocks = 8, .cluster = 2}, out),
                 "__cluster_dims__ are (4, 1, 1)");
}

TEST(Clusters, NeedNoOptInPastEightBlocks) {
  SKIP_UNLESS(on_gpu() && current_device().capability().major == 9, "needs a Hopper card");
  const auto out = zeros<int>(2);
  cluster_kernels().kernel<void(int*)>("any_size").launch({.blocks = 32, .cluster = 16}, out);
  cluster_kernels().kernel<void(int*)>("sixteens").launch({.blocks = 16}, out);
  EXPECT_TRUE(holds(out, {32, 16}));
}

TEST(FastMath, AppliesOnlyToTheLaunchesThatAsk) {
  for (const bool fast : {false, true, false}) {
    const auto a = from_host({0x1p-126f, 0.5f}), b = copy(a);
    launch<halve_and_take_sine>({.fast_math = fast}, a);
    launch<halve_and_take_sine>(cover(1, {.threads = 1, .fast_math = fast}), b);
    EXPECT_EQ(a(0).item(), fast && on_gpu() ? 0 : 0x1p-127f);
    EXPECT_NEAR(a(1).item(), std::sin(0.5), 1e-6);
    EXPECT_EQ(a.to_vector(), b.to_vector());
  }
}

TEST(FastMath, IsInspectedAndLeavesContractionToItsOwnOption) {
  NEEDS_NVRTC();
  EXPECT_TRUE(mentions_part(inspect<halve_and_take_sine>({.fast_math = true}).ptx, "sin.approx"));
  EXPECT_FALSE(mentions_part(inspect<halve_and_take_sine>().ptx, "sin.approx"));
  EXPECT_TRUE(mentions_part(inspect<fused_or_not>({.fast_math = true}).ptx, "fma."));
  EXPECT_FALSE(mentions_part(inspect<fused_or_not>({.contract = false, .fast_math = true}).ptx, "fma."));
}

TEST(SpecificTargets, ServeUsersCodeOnCardsThatHaveOne) {
  NEEDS_NVRTC();
  EXPECT_TRUE(mentions(inspect<fused_or_not>({.target = {9, 0}}).ptx, {".target sm_90a\n"}));
  EXPECT_TRUE(mentions(inspect<fused_or_not>({.target = {8, 0}}).ptx, {".target sm_80\n"}));
}

/// One warpgroup multiplies 64 by 16 integers with the transpose of 8 by 16.
constexpr const char* wgmma_source = R"(
  __device__ unsigned long long stage(cupric::half* to, const float* from, int size) {
    for (int i = threadIdx.x; i < size; i += 128)
      to[i / 128 * 128 + i % 16 / 8 * 64 + i / 16 % 8 * 8 + i % 8] = cupric::half(from[i]);
    return (__cvta_generic_to_shared(to) & 0x3ffff) >> 4 | 8ULL << 16 | 16ULL << 32;
  }
  __global__ void product(const float* a, const float* b, float* c) {
    __shared__ __align__(128) unsigned short tiles[72 * 16];
    auto* tile = reinterpret_cast<cupric::half*>(tiles);
    const auto left = stage(tile, a, 64 * 16), right = stage(tile + 64 * 16, b, 8 * 16);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    float d[4] = {};
    asm volatile("wgmma.fence.sync.aligned;\n"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;\n"
                 "wgmma.commit_group.sync.aligned;\n"
                 "wgmma.wait_group.sync.aligned 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(left), "l"(right) : "memory");
    const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
    for (int k = 0; k < 4; ++k) c[(row + k / 2 * 8) * 8 + column + k % 2] = d[k];
  })";

TEST(SpecificTargets, RunWgmma) {
  SKIP_UNLESS(on_gpu() && current_device().capability().major == 9, "needs a Hopper card");
  const auto a = from_host(random_numbers<float>(1024, 9), {64, 16}),
             b = from_host(random_numbers<float>(128, 9, 2), {8, 16});
  const auto c = zeros({64, 8});
  kernel_module::from_source(wgmma_source)
      .kernel<void(const float*, const float*, float*)>("product")
      .launch({.threads = 128}, a, b, c);
  EXPECT_EQ(c.to_vector(), sum(expand_dims(a, 1) * b, {.axis = 2}).to_vector());
}

CHILD_PROGRAM(compile_wgmma) { kernel_module::from_source(wgmma_source); }

TEST(SpecificTargets, AreVerifiedWithoutAGpu) {
  NEEDS_NVRTC();
  const auto verified = [](const char* target) {
    return run_child("compile_wgmma", {{"CUPRIC_DEVICE", "cpu"}, {"CUPRIC_VERIFY", target}});
  };
  for (const char* target : {"sm_90", "sm_90a"}) {
    const outcome child = verified(target);
    EXPECT_EQ(child.status, 0) << child.output;
  }
  EXPECT_TRUE(mentions(verified("sm_80").output, {"wgmma", "for sm_80"}));
  EXPECT_TRUE(mentions(verified("sm_80a").output, {"\"sm_80a\"", "such as sm_90"}));
}

}  // namespace
}  // namespace cupric::test
