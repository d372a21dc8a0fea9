// Devices, host threads, and the sizes that only a GPU's memory holds.
#include <future>
#include <thread>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

TEST(Devices, AreDescribed) {
  EXPECT_EQ(cu::functional(), !cu::devices().empty());
  EXPECT_FALSE(current_device().name().empty());
  EXPECT_EQ(device::cpu().capability(), compute_capability());
  EXPECT_REFUSED(error, device::gpu(4096), cu::functional() ? "4096" : "NVIDIA");
  EXPECT_REFUSED(error, device::gpu(-1), cu::functional() ? "-1" : "NVIDIA");
}

TEST(Devices, AScopeBindsOnlyItsOwnThread) {
  const device usual = current_device();
  {
    const device_scope on(device::cpu());
    EXPECT_EQ(cu::zeros(1).device(), device::cpu());
    EXPECT_EQ(std::async(std::launch::async, current_device).get(), usual);
  }
  EXPECT_EQ(cu::zeros(1).device(), usual);
}

TEST(Devices, ToItsOwnDeviceSharesAnArray) {
  const auto x = counting(2);
  x.to(x.device()).fill(4);
  cu::synchronize();
  EXPECT_TRUE(holds(x, {4, 4}));
}

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (current_device().is_cpu()) GTEST_SKIP() << "needs a GPU";
  }
};

TEST_F(Gpu, IsListed) {
  EXPECT_EQ(cu::devices().at(current_device().index()), current_device());
  EXPECT_GE(current_device().capability(), (compute_capability{5, 0}));
  EXPECT_EQ(printed(device::gpu(0)), "gpu:0");
}

TEST_F(Gpu, CopiesAnyLayoutToAndFromTheCpu) {
  const auto x = counting({2, 3});
  const auto on_cpu = cu::transpose(x).to(device::cpu());
  const auto back = cu::flip(on_cpu + 1).to(x.device());
  x.fill(0);
  EXPECT_EQ(on_cpu.device(), device::cpu());
  EXPECT_EQ(back.device(), x.device());
  EXPECT_TRUE(holds(on_cpu, {3, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(back, {3, 2}, {6, 3, 5, 2, 4, 1}));
}

TEST_F(Gpu, OperationsRunWhereTheirOperandsAre) {
  const auto x = counting(3), on_cpu = x.to(device::cpu());
  EXPECT_EQ(cu::eval(on_cpu * 2).device(), device::cpu());
  EXPECT_EQ(cu::zeros_like(on_cpu).device(), device::cpu());
  EXPECT_REFUSED(error, x + on_cpu, "cpu", "gpu:");
  EXPECT_REFUSED(error, on_cpu.assign(x), "cpu", "gpu:");
  const device_scope on(device::cpu());
  EXPECT_EQ(cu::eval(cu::sum(x)).device(), x.device());
}

TEST(Threads, ShareArraysAndExpressions) {
  constexpr int thread_count = 4, size = 100'000;
  const auto ones = cu::ones(size), rows = cu::zeros({thread_count, size});
  const auto shared = cu::sum(ones) / size;
  {
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (int row = 0; row < thread_count; ++row) {
      threads.emplace_back([&, row] {
        for (int round = 0; round < 50; ++round) rows(row) += cu::eval(ones * row + shared);
      });
    }
  }
  EXPECT_TRUE(follows(rows, rows.shape(), [](auto i) { return 50 * (i / size + 1); }));
}

TEST(Threads, HandAnArrayOnWithWorkPending) {
  auto x = cu::zeros(1 << 21);
  for (int turn = 0; turn < 8; ++turn) {
    const auto before = x * 2;
    std::jthread([&] {
      for (int i = 0; i < 5; ++i) x += 1;
      x = x + 5;
    }).join();
    EXPECT_EQ(cu::min(x).item(), 10 * (turn + 1));
    EXPECT_EQ(cu::max(before).item(), 20 * turn);
  }
}

TEST(Threads, MemoryDroppedByOneIsNotReusedWhileAnotherReadsIt) {
  for (int turn = 0; turn < 8; ++turn) {
    auto x = cu::ones(1 << 21);
    const auto total = cu::zeros(1 << 21);
    std::jthread([&] {
      for (int i = 0; i < 10; ++i) total += x;
    }).join();
    x = {};
    x = cu::full(1 << 21, -1.0f);
    EXPECT_EQ(cu::min(total).item(), 10);
  }
}

/// These need up to 20 GiB, and the GPU to themselves.
class Large : public Gpu {
 protected:
  using byte = std::uint8_t;
  static constexpr std::int64_t count = (std::int64_t{1} << 32) + 1;
};

TEST_F(Large, BytesAreFilledMappedAndReduced) {
  const auto x = cu::zeros<byte>(count);
  x.assign(cu::from_host<byte>({3}));
  EXPECT_EQ(cu::count_nonzero(x == 3).item(), count);
  x(-1) = 9;
  const array<byte> y = x * x + 1;
  EXPECT_TRUE(holds(y(S(-3, {})), {10, 10, 82}));
  EXPECT_EQ(cu::sum(y).item(), 10U * count + 72);
  EXPECT_EQ(cu::argmax(y).item(), count - 1);
  EXPECT_EQ(cu::copy(cu::flip(y))(0).item(), 82);
  EXPECT_TRUE(holds(y(S({}, {}, count / 2)) + 1, {11, 11, 83}));
}

TEST_F(Large, FloatsAreFilledMappedAndReduced) {
  const auto x = cu::ones(count + 7);
  x(-2) = 5;
  x *= 2;
  EXPECT_EQ(cu::sum<double>(x).item(), 2.0 * (count + 7) + 8);
  EXPECT_EQ(cu::argmax(x).item(), count + 5);
}

TEST_F(Large, MatricesAreReducedAlongEitherAxis) {
  constexpr std::int64_t rows = 65'537, columns = 65'540;
  const array<byte> x = cu::astype<byte>(cu::arange(rows)(S(), newaxis) % 251 + cu::arange(columns) % 5);
  std::int64_t down = 0;
  for (std::int64_t row = 0; row < rows; ++row) down += row % 251;
  EXPECT_TRUE(follows(cu::sum(x, {.axis = 0}), columns, [&](auto i) { return down + rows * (i % 5); }));
  EXPECT_TRUE(follows(cu::sum(x, {.axis = 1}), rows, [](auto i) { return columns * (i % 251 + 2); }));
  x -= cu::min(x, {.axis = 1, .keepdims = true});
  EXPECT_EQ(cu::sum(x).item(), 2U * rows * columns);
  EXPECT_TRUE(cu::array_equal(cu::eval(cu::max(x(ellipsis, newaxis), {.axis = 2})), x));
}

TEST_F(Large, OddRowsAreBroadcastOverOnEitherSideOfTheWideIndex) {
  constexpr std::int64_t columns = 65'539;
  const array<std::int16_t> across = cu::astype<std::int16_t>(cu::arange(columns) % 251);
  for (const std::int64_t rows : {31'741, 31'743, 65'537}) {
    const array<std::int16_t> down = cu::astype<std::int16_t>(cu::arange(rows)(S(), newaxis) % 127);
    const array<std::int16_t> x = 3 * down + across;
    EXPECT_TRUE(follows(x(-1), columns, [&](auto i) { return 3 * ((rows - 1) % 127) + i % 251; }));
    EXPECT_TRUE(cu::array_equal(cu::sum(x, {.axis = 1, .keepdims = true}),
                                3 * columns * cu::astype<std::int64_t>(down) + cu::sum(across)));
  }
}

TEST_F(Large, AByteMatrixPastTwoToThe31IsTransposed) {
  constexpr std::int64_t rows = 50'001, columns = 60'003;
  const auto down = cu::arange(rows), across = cu::arange(columns);
  const array<byte> x = cu::astype<byte>((3 * down(S(), newaxis) + across) % 251);
  const array<byte> transposed = cu::copy(cu::transpose(x));
  EXPECT_TRUE(cu::array_equal(transposed, (3 * down + across(S(), newaxis)) % 251));
  EXPECT_TRUE(follows(transposed(-1), rows, [](auto i) { return (3 * i + columns - 1) % 251; }));
}

TEST_F(Large, ABillionOnesSumExactly) {
  const auto x = cu::ones(1'000'000'000);
  EXPECT_EQ(cu::sum(x).item(), 1e9f);
  EXPECT_NEAR(sqrt(cu::sum(x * x)).item(), 31'622.78, 0.01);
}

TEST_F(Large, ThePoolIsEmptiedBeforeMemoryRunsOut) { expect_recovery_from_exhaustion(current_device()); }

}  // namespace
}  // namespace cupric::test
