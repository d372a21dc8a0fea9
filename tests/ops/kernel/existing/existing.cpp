// CUDA files with no guard written for cupric. This is built twice: as CMake builds it, and with ADAPTED
// false, as a bare compiler does.
#include <fstream>

#include "../kernel_checks.hpp"
#include "branches.cuh"
#include "declared_clusters.cuh"
#include "dialect.cuh"
#include "punning.cuh"
// clang-tidy reads the file as it is.
#if ADAPTED && !defined(__clang_analyzer__)
#include "launches.cuh"
#endif

namespace cupric::test {
namespace {

/// `file:line` of the line that ends with that comment.
std::string place_of(const std::string& file, const std::string& comment) {
  std::ifstream lines(FOLDER "/" + file);
  std::string text;
  for (int line = 1; std::getline(lines, text); ++line) {
    if (text.ends_with("// " + comment)) return file + ':' + std::to_string(line);
  }
  throw std::logic_error(file + " has no comment " + comment);
}

template <auto Kernel>
void expect_32() {
  const auto out = cu::zeros<int>(32);
  launch<Kernel>({.threads = 32}, out);
  EXPECT_TRUE(follows(out, 32, [](auto) { return 32; }));
}

template <auto Kernel>
void expect_32_or_refusal(bool cpu_runs_it, const std::string& place) {
  if (on_gpu() || cpu_runs_it) return expect_32<Kernel>();
  EXPECT_FAULT(expect_32<Kernel>(), place + ' ', "GPU");
}

TEST(Branches, AreTheGpusOrAreRefused) {
  expect_32_or_refusal<in_helper>(ADAPTED, place_of("branches.cuh", "without_else"));
  expect_32_or_refusal<behind_own_macro>(ADAPTED, place_of("branches.cuh", "own_macro"));
  expect_32_or_refusal<with_specialisation>(ADAPTED, place_of("branches.cuh", "specialisation"));
  expect_32_or_refusal<with_stub>(ADAPTED, "the #if at");
}

TEST(Branches, ThatHostCodeSharesAreRefused) {
  EXPECT_EQ(sum_on_device(1), 1);
  expect_32_or_refusal<in_shared_helper>(false, place_of("branches.cuh", "host_and_device"));
  expect_32_or_refusal<in_operator>(false, place_of("branches.cuh", "operator"));
  expect_32_or_refusal<with_empty_macro>(false, place_of("branches.cuh", "empty_macro"));
  expect_32_or_refusal<with_constant_macro>(false, place_of("branches.cuh", "constant_macro"));
}

TEST(Branches, StopNoOtherKernel) {
  expect_32<with_harmless_macro>();
  expect_32<beside_the_others>();
  expect_32<with_own_version>();
  expect_32<on_platform>();
}

TEST(Branches, WithoutAtomicsStillCount) {
  const auto count = cu::zeros<int>(1);
  launch<count_threads>({.threads = 256, .blocks = 20000}, count);
  EXPECT_EQ(count.item(), 256 * 20000);
}

TEST(Branches, MayHoldAFallbackAtomic) {
#if defined(__clang__) && !ADAPTED
  SKIP_UNLESS(on_gpu(), "its cast needs -fno-strict-aliasing");
#endif
  const auto total = cu::zeros<double>(1);
  launch<add_halves>({.threads = 10}, total);
  EXPECT_EQ(total.item(), 5);
}

TEST(Branches, AreCheckedInLambdasAndFunctionsToo) {
  const device_scope on(device::cpu());
  const auto a = counting<int>(4);
  const std::string place = place_of("branches.cuh", "doubling");
  EXPECT_FAULT(cu::eval(cu::fn<doubled_on_device>(a)), place);
  EXPECT_FAULT(cu::eval(CUPRIC_FN((int v) { return doubled_on_device(v); })(a)), place);
  EXPECT_FAULT(cu::for_each(4, CUPRIC_LAMBDA((a), (int i) { a[i] = doubled_on_device(i); })), place);
  cu::for_each(4, CUPRIC_LAMBDA((a), (int i) { a[i] = count_bits(i + 1); }));
  EXPECT_TRUE(holds(a, {1, 1, 2, 1}));
}

TEST(Aliasing, VectorsCopyAnyType) {
  const auto out = cu::zeros(12);
  launch<copy_through_int4>({}, counting<float>(8), out, 1);
  EXPECT_TRUE(holds(out, {5, 6, 7, 8, 0, 1, 2, 3, 0, 0, 0, 0}));
}

TEST(Aliasing, OtherCastsWorkOrAreRefused) {
  const auto a = cu::zeros(2);
  const auto out = cu::zeros<int>(2);
#if defined(__clang__) && !ADAPTED
  if (!on_gpu()) {
    EXPECT_FAULT(launch<flip_sign_bit>({}, a, 0), "punning.cuh:15", "-fno-strict-aliasing");
    EXPECT_FAULT(launch<reuse_shared_bytes>({}, out, 0), "punning.cuh:", "-fno-strict-aliasing");
    return;
  }
#endif
  launch<flip_sign_bit>({}, a, 0);
  EXPECT_TRUE(holds(a, {-2, -2}));
  launch<reuse_shared_bytes>({}, out, 0);
  EXPECT_TRUE(holds(out, {0x30002, 0}));
}

TEST(Dialect, PtxIsRefusedOnlyWhenReached) {
  const auto a = cu::full(2, 3.0f);
  launch<with_ptx>({}, a, 0);
  EXPECT_TRUE(holds(a, {3, -1}));
  if (on_gpu()) {
    launch<with_ptx>({}, a, 1);
    EXPECT_TRUE(holds(a, {3, 5}));
  } else {
    EXPECT_FAULT(launch<with_ptx>({}, a, 1), place_of("dialect.cuh", "plain_ptx") + ' ', "GPU");
    EXPECT_FAULT(launch<with_ptx>({}, a, 2), "dialect.cuh", "GPU");
  }
}

TEST(Dialect, AnAbsentLaneGivesZero) {
  const auto out = cu::zeros(1);
  launch<sum_of_eight>({.threads = 32}, counting<float>(8), out);
  EXPECT_EQ(out.item(), 128);
}

TEST(Dialect, VolatileMemoryThatIsInOrderIsNotRefused) { expect_32<own_elements_then_a_barrier>(); }

TEST(Dialect, SharedArraysAreAlignedWhateverOtherKernelsHave) {
  expect_32<with_a_shared_scalar>();
  expect_32<stage_as_vectors>();
}

TEST(Dialect, MathsTakesWrappersOfFunctionsAndNumbers) { expect_32<through_wrappers>(); }

static_assert(std::is_same_v<decltype(::exp10(1.0f)), float>);

TEST(Dialect, ShufflesMayHaveAFormForOldCompilers) { expect_32<for_any_nvcc>(); }

TEST(Dialect, HostAssemblyIsUntouched) {
  int copy = 0;
  asm volatile("" : "=r"(copy) : "0"(5));
  EXPECT_EQ(copy, 5);
}

TEST(Dialect, LockstepIsRefusedOnTheCpu) {
  expect_32<mended_reduction>();
  const device_scope on(device::cpu());
  const auto out = cu::zeros<int>(1);
  EXPECT_FAULT(launch<old_reduction>({.threads = 32}, out), place_of("dialect.cuh", "lockstep"),
               "__syncwarp");
  EXPECT_FAULT(launch<old_loop>({.threads = 32}, out), "dialect.cuh", "__syncwarp");
}

TEST(Dialect, ClockCountsAboutAsFastAsCycles) {
  const auto out = cu::zeros<long long>(1);
  const std::clock_t start = std::clock();
  launch<wait_cycles>({}, out, 20'000'000);
  EXPECT_GE(out.item(), 20'000'000);
  // The host's clock counts microseconds, so it would have counted as many.
  EXPECT_LT(std::clock() - start, 20'000'000);
}

TEST(Dialect, ClusterDimsAreObeyed) {
  SKIP_UNLESS(has_clusters(), "needs clusters");
  const auto out = cu::zeros<unsigned>(1);
  launch<declared_cluster>({.blocks = {4, 3}}, out);
  EXPECT_EQ(out.item(), 23U);
  launch<templated_cluster<unsigned, 2>>({.blocks = 8}, out);
  EXPECT_EQ(out.item(), 4U);
  EXPECT_FAULT(launch<declared_cluster>({.blocks = 4}, out), "whole clusters of (2, 3, 1)");
}

#if ADAPTED && !defined(__clang_analyzer__)
TEST(Adapted, PtxHasAnySpelling) {
  const device_scope on(device::cpu());
  EXPECT_FAULT(launch<lane_of>({}, cu::zeros<unsigned>(1), true), place_of("launches.cuh", "spelled_ptx"));
}

TEST(Adapted, ChevronsLaunchFromTheHost) {
  const auto a = cu::zeros<int>(6);
  {
    const auto held = borrow(a);
    fill_from_host(held.data(), 2);
  }
  EXPECT_TRUE(holds(a, {4, 3, 3, 3, 0, 0}));
}

// Without CMake's flags, clang's build refuses these for the cast in the fallback `atomicAdd` of
// branches.cuh.
TEST(Dialect, LanesThatReceiveABroadcastNeedNoValue) {
  const auto used = cu::full(1, 5), out = cu::zeros<int>(32);
  launch<reserve_for_warp>({.threads = 32}, used, out);
  EXPECT_EQ(used.item(), 37);
  EXPECT_TRUE(all(out == 5).item());
}

TEST(Dialect, AnUncachedLoadWaitsForAnotherBlock) {
  const auto out = cu::zeros<int>(1);
  const auto count = cu::zeros<int>(1), is_done = cu::zeros<int>(1);
  // The GPU's assembler drops the loop if its body is empty. On the CPU, a fence would hide a hoisted load.
  if (cu::current_device().is_gpu()) {
    launch<wait_for_earlier_block<true>>({.blocks = 2}, count, is_done, out);
  } else {
    launch<wait_for_earlier_block<false>>({.blocks = 2}, count, is_done, out);
  }
  EXPECT_EQ(out.item(), 1'000'000);
}

TEST(Adapted, ChevronsLaunchFromAKernel) {
  const auto a = cu::zeros<int>(6);
  SKIP_WITHOUT_PARTS_FOR(launch<fill_from_kernel>({.threads = 3}, a));
  EXPECT_TRUE(holds(a, {1, 1, 2, 2, 3, 3}));
}
#endif

}  // namespace
}  // namespace cupric::test
