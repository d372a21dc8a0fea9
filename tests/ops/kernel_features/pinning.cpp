// Page-locking a user's memory. tests/runtime/kernel_features.cpp checks the calls and their order.
#include <numeric>
#include <span>

#include "ops/kernel/kernel_checks.hpp"

namespace cupric::test {
namespace {

memory_kind kind_at(float* address) {
  return memory_kind_of(from_pointer(address, 1, {.device = device::cpu()}));
}

TEST(Pin, SharesTheMemoryAndLocksItWhileTheArrayLives) {
  std::vector<float> host(6, 1);
  {
    const auto locked = pin(host, {2, -1});
    EXPECT_EQ(locked.device(), device::cpu());
    EXPECT_EQ(kind_at(host.data()), on_gpu() ? memory_kind::pinned : memory_kind::ordinary);
    const auto x = counting({2, 3});
    copy_async(x(1), locked(0));
    copy_async(locked, x * 2);
  }
  EXPECT_EQ(host, (std::vector<float>{0, 2, 4, 2, 2, 2}));
  EXPECT_EQ(kind_at(host.data()), memory_kind::ordinary);
}

TEST(Pin, WaitsForALongCopyBeforeItEnds) {
  std::vector<float> host(1 << 23);
  const auto x = full(std::ssize(host), 3.0f);
  copy_async(pin(host), x);
  EXPECT_EQ(host.back(), 3);
}

TEST(Pin, NestsAndTakesNeighbours) {
  std::vector<float> host(64);
  const std::span all(host);
  auto front = pin(all.first(16));
  const auto inside = pin(all.subspan(4, 4)), beside = pin(all.subspan(16, 8));
  front = {};
  copy_async(inside, counting(4)), copy_async(beside, counting(8));
  EXPECT_TRUE(holds(inside, {0, 1, 2, 3}));
  EXPECT_EQ(beside(7).item(), 7);
  EXPECT_EQ(memory_kind_of(inside), kind_at(&host[4]));
  if (on_gpu()) {
    EXPECT_REFUSED(error, pin(host), "pinned already", "slice");
  }
}

TEST(Pin, LeavesCopiesOfAPartlyPinnedRangeWorking) {
  std::vector<float> host(10'000);
  for (const std::size_t first : {0, 5000}) {
    const auto part = pin(std::span(host).subspan(first, 100));
    std::iota(host.begin(), host.end(), 0.0f);
    (from_host(host) + 1).copy_to(host);
    EXPECT_EQ(host[9999], 10'000);
  }
}

TEST(Pin, TakesEmptyAndPinnedMemoryAndChecksTheShape) {
  std::vector<int> none, five(5);
  EXPECT_EQ(pin(none).size(), 0);
  EXPECT_REFUSED(shape_error, pin(five, {2, 3}), "(2, 3)");
  const auto own = pinned(8);
  EXPECT_EQ(memory_kind_of(pin(std::span(borrow_on_host(own).data(), 8))), memory_kind_of(own));
}

}  // namespace
}  // namespace cupric::test
