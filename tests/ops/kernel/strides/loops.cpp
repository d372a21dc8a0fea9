// Grid-stride loops, which the CPU takes a step at a time for all threads.
#include "../kernel_checks.hpp"

// After cupric's own headers, as in a user's program.
#include "loops.cuh"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void number_spans(int, cu::span<int> next, cu::span<int> out) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < out.size(); i += gridDim.x * blockDim.x)
      out[i] = next[0]++ + sizeof("a \"b\"") - 6;
  }

  __device__ int steps_so_far;
  __global__ void read_a_variable_before(int n, int* out) {
    const int before = steps_so_far;
    for (int i = threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = steps_so_far++ - before;
  }
)
// clang-format on

namespace cupric::test {
namespace {

template <auto Kernel>
bool goes_in_order() {
  const device_scope on(device::cpu());
  const auto out = cu::full(1000, -1);
  launch<Kernel>({.threads = 64}, 1000, cu::zeros<int>(2), out);
  return follows(out, 1000, [](auto i) { return i; });
}

TEST(StrideLoop, AllThreadsTakeAStepBeforeAnyTakesTheNext) {
  SKIP_UNLESS(!IS_INSTRUMENTED, "a sanitizer's calls hide that a kernel never waits");
  EXPECT_TRUE(goes_in_order<number_plainly>());
  EXPECT_TRUE(goes_in_order<number_with_names<int>>());
  EXPECT_TRUE(goes_in_order<number_with_names<unsigned>>());
  EXPECT_TRUE(goes_in_order<number_with_names<size_t>>());
  EXPECT_TRUE(goes_in_order<number_by_macro>());
  EXPECT_TRUE(goes_in_order<number_in_while>());
  EXPECT_TRUE(goes_in_order<number_spans>());
}

TEST(StrideLoop, TheGpuGetsTheLoopAsWritten) {
  NEEDS_NVRTC();
  const std::string source = inspect<number_spans>({.target = {9, 0}}).source;
  EXPECT_NE(source.find("i < out.size(); i += gridDim.x * blockDim.x)"), std::string::npos);
}

TEST(StrideLoop, EachStepRunsOnceWithItsThreadsIndices) {
  std::mt19937 source(1);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(source() % most); };
  for (int round = 0; round < 40; ++round) {
    const int threads = up_to(70), blocks = up_to(90), start = up_to(200) - 100, count = up_to(20000);
    const auto out = cu::zeros<int>(6 * count);
    launch<record_each_step>({.threads = {threads, 2}, .blocks = {blocks, 3}}, start, start + count, out);
    ASSERT_TRUE(follows(out, 6 * count,
                        [&](auto at) {
                          const long column = at % count, own = column % (threads * blocks);
                          return (column + start) % 7 == 0 ? 0
                                                           : own % threads + 100 * (own / threads) +
                                                                 10000 * blocks + 1000000 * threads;
                        }))
        << "round " << round;
  }
}

TEST(StrideLoop, AThreadsStepsKeepTheirOrder) {
  const auto out = cu::zeros<int>(100'000);
  for (int round = 0; round < 2; ++round) {
    out.fill(0);
    launch<chain>({.threads = 32, .blocks = 300}, 100'000, 9600, out);
    EXPECT_TRUE(follows(out, 100'000, [](auto i) { return 1 + i / 9600; }));
  }
}

TEST(StrideLoop, TheCounterOfAThreadThatHasEndedDoesNotOverflow) {
  const auto out = cu::zeros<int>(256);
  launch<count_near_the_limit>({.threads = 256}, out);
  EXPECT_TRUE(follows(out, 256, [](auto own) { return 5 - own / 64; }));
}

TEST(StrideLoop, AThreadThatFailsTakesNoMoreStepsAndTheOthersFinish) {
  constexpr int threads = 64 * 600, failing = threads + 64 * 301 + 5;
  const auto out = cu::zeros<int>(4 * threads);
  EXPECT_FAULT(launch<fail_at>({.threads = 64, .blocks = 600}, 4 * threads, failing, out),
               "block (301, 0, 0)", "thread (5, 0, 0)");
  EXPECT_TRUE(follows(out, 4 * threads, [](auto i) { return i < failing || (i - failing) % threads != 0; }));
}

template <auto Kernel>
array<int> three_steps_of() {
  const auto out = cu::zeros<int>(192);
  launch<Kernel>({.threads = 64}, 192, out);
  return out;
}

TEST(StrideLoop, ALoopThatDependsOnWhatIsAroundItRunsAsWritten) {
  EXPECT_TRUE(follows(three_steps_of<count_in_a_variable>(), 192, [](auto i) { return 1 + i / 64; }));
  EXPECT_TRUE(follows(three_steps_of<count_through_a_cast>(), 192, [](auto i) { return 1 + i / 64; }));
  EXPECT_TRUE(follows(three_steps_of<count_through_a_pointer>(), 192, [](auto i) { return 1 + i / 64; }));
  EXPECT_TRUE(follows(three_steps_of<read_before>(), 192, [](auto) { return 1; }));
  EXPECT_TRUE(follows(three_steps_of<dereference_before>(), 192, [](auto) { return 1; }));
  EXPECT_TRUE(follows(three_steps_of<write_after>(), 192, [](auto i) { return i < 64 ? 2 : 1; }));
  EXPECT_TRUE(follows(three_steps_of<leave_early>(), 192, [](auto i) { return i < 64; }));
  const auto out = cu::zeros<int>(3);
  launch<read_a_variable_before>({}, 3, out);
  EXPECT_EQ(out.to_vector(), (std::vector{0, 1, 2}));
}

}  // namespace
}  // namespace cupric::test
