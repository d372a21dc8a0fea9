// Threads share arrays and kernels, and wait for each other only where they must.
#include <atomic>

#include "api_checks.hpp"
#include "support/latch.hpp"

CUPRIC_DEVICE_CODE(__global__ void wait_for_flag(int* started, const int* flag) {
  atomicExch(started, 1);
  while (atomicAdd(const_cast<int*>(flag), 0) == 0) {
  }
})

namespace cupric::test {
namespace {

TEST(Threads, GoOnWhileAnotherComputesOnTheCpu) {
  const device_scope on(device::cpu());
  int started = 0, flag = 0;
  std::jthread busy([&] {
    const device_scope its(device::cpu());
    launch<wait_for_flag>({.blocks = 64}, from_pointer(&started, 1), from_pointer(&flag, 1));
  });
  while (std::atomic_ref(started) == 0) std::this_thread::yield();
  EXPECT_EQ(sum(ones<int>(1 << 20) + 1).item(), 1 << 21);
  EXPECT_TRUE(holds(sort(from_host({2, 1})), {1, 2}));
  std::atomic_ref(flag).store(1);
}

/// A statement that takes NVRTC a good while.
expr<double> long_statement(const array<double>& x) {
  std::vector<expr<double>> terms{x};
  for (int term = 0; term < 12; ++term) terms.push_back(pow(sin(terms.back()), x) + term);
  return terms.back();
}

CHILD_PROGRAM(need_one_kernel_on_two_threads) {
  const auto x = ones<double>(4);
  const auto counted = zeros<int>(4);
  counted += 1;
  synchronize();
  const auto before = detail::current_statistics();
  std::atomic<int> compiling = 2;
  const auto compile = [&] { eval(long_statement(x)), --compiling; };
  const std::jthread first(compile), second(compile);
  while (detail::current_statistics().kernels_needed == before.kernels_needed) std::this_thread::yield();
  counted += 1;
  EXPECT_EQ(detail::current_statistics().kernels_compiled, before.kernels_compiled)
      << "it waited for the compiler";
  while (compiling > 0) std::this_thread::yield();
  EXPECT_EQ(detail::current_statistics().kernels_needed, before.kernels_needed + 1);
}

TEST(Threads, CompileAKernelOnceWhileOthersGoOn) {
  NEEDS_NVRTC();
  const scratch_folder cache;
  EXPECT_CHILD_PASSES("need_one_kernel_on_two_threads", {{"CUPRIC_CACHE_DIR", cache.path()}});
}

TEST(Threads, ReadAnExpressionWhileAnotherWritesItsOperand) {
  const auto a = zeros<int>(3000);
  for (int round = 0; round < case_count(60); ++round) {
    const expr<int> alias = a, shifted = a + 1, table = expand_dims(a(S(100)), 1) * ones<int>(100);
    latch start(3);
    const auto read = [&] {
      start.arrive_and_wait();
      EXPECT_EQ(alias.to_vector(), std::vector<int>(3000, round));
      EXPECT_EQ(max(shifted * 2 - alias).item(), round + 2);
      EXPECT_EQ(max(table).item(), round);
      EXPECT_EQ(array<int>(shifted)(-1).item(), round + 1);
    };
    const std::jthread first(read), second(read);
    start.arrive_and_wait();
    a += 1;
  }
}

TEST(Routines, AreListedByExplainAndByTheProfiler) {
  const auto x = counting({24, 24});
  EXPECT_TRUE(mentions(explain(sort(x) + matmul(x, x)).text, {"1 kernel", "from sort", "from matmul"}));
  EXPECT_TRUE(mentions(explain(sort(x)).text, {"0 kernels", "from sort"}));
  // Here the sort is still a node, which the plan runs between two steps.
  EXPECT_TRUE(mentions(explain(isin(x, x * 2)).text, {"3 kernels", "computes sort"}));
  const array<float> overwritten = sort(x);
  overwritten += 1;
  EXPECT_EQ(explain(overwritten + 1).text.find("sort"), std::string::npos);
  EXPECT_TRUE(mentions(printed(profile([&] { static_cast<void>(sort(x)); })), {"sort(a)  float32[24, 24]"}));
}

}  // namespace
}  // namespace cupric::test
