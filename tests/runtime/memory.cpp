#include <numeric>

#include "api_checks.hpp"

namespace cupric::test {
namespace {

TEST(Pinned, IsAnArrayOnTheCpu) {
  const auto host = pinned<int>({2, 3});
  EXPECT_EQ(host.device(), device::cpu());
  EXPECT_EQ(memory_kind_of(host), on_gpu() ? memory_kind::pinned : memory_kind::ordinary);
  host.fill(4);
  EXPECT_EQ(sum(host).item(), 24);
  EXPECT_EQ(pinned(0).size(), 0);
  EXPECT_REFUSED(out_of_memory, pinned(std::int64_t{1} << 45), "128.00 TiB");
}

TEST(Pinned, CopiesLeaveTheHostFreeUntilItLooks) {
  const auto in = pinned(1000), out = pinned(1000), work = empty(1000);
  for (const bool is_held_back : {false, true}) {
    in.fill(is_held_back ? 3 : 1);
    std::optional<gate> held;
    if (is_held_back) held.emplace(current_stream());
    copy_async(work, in);
    copy_async(out, work * 2);
    EXPECT_TRUE(!held || held->open());
    // Neither may overtake the copies.
    in.fill(-1);
    EXPECT_EQ(borrow(out).data()[999], is_held_back ? 6 : 2);
  }
}

TEST(AsyncCopies, TakeEveryLayoutAndKindOfMemory) {
  const auto on_cpu = [] {
    const device_scope on(device::cpu());
    return empty({2, 3});
  };
  for (const array<float>& host : {pinned({2, 3}), on_cpu()}) {
    const auto there = zeros({3, 2});
    host.copy_from(std::vector<float>{0, 1, 2, 3, 4, 5});
    const expr<float> before = there + 1;
    copy_async(permute_dims(there, {1, 0}), host);
    EXPECT_TRUE(holds(there, {3, 2}, {0, 3, 1, 4, 2, 5}));
    EXPECT_TRUE(holds(before, {3, 2}, {1, 1, 1, 1, 1, 1}));
    copy_async(host(S(), 0), there(2) * 10);
    EXPECT_TRUE(holds(host, {2, 3}, {20, 1, 2, 50, 4, 5}));
    copy_async(there(S(0, 0), 0), host(0, S(0, 0)));
    EXPECT_REFUSED(shape_error, copy_async(there, host), "(2, 3)", "(3, 2)");
  }
}

TEST(AsyncCopies, APipelineOverSlicesGivesEveryElement) {
  constexpr int chunk = 1 << 16, chunks = 12;
  const auto in = pinned<int>(chunk * chunks), out = pinned<int>(chunk * chunks),
             work = empty<int>(chunk * chunks);
  std::iota(borrow(in).data(), borrow(in).data() + in.size(), 0);
  const std::array<stream, 5> streams;
  for (int number = 0; number < 3 * chunks; ++number) {
    const S part(number % chunks * chunk, (number % chunks + 1) * chunk);
    const stream_scope on(streams[number % streams.size()]);
    copy_async(work(part), (number < chunks ? in : out)(part));
    work(part) *= 2;
    copy_async(out(part), work(part));
  }
  const std::vector<int> result = out.to_vector();
  for (int at = 0; at < chunk * chunks; ++at) ASSERT_EQ(result[at], 8 * at);
}

TEST(LargeCopies, ArriveWhole) {
  for (const std::size_t size : {(4U << 20) - 1, 4U << 20, 12'345'679U}) {
    std::vector<std::int32_t> numbers(size);
    std::iota(numbers.begin(), numbers.end(), 7);
    const auto there = empty<std::int32_t>(size + 1)(S(1, {}));
    there.copy_from(numbers);
    EXPECT_EQ(there(-1).item(), numbers.back());
    EXPECT_TRUE(there.to_vector() == numbers) << size;
  }
}

TEST(Managed, ServesTheDeviceAndTheHost) {
  const auto shared = managed(5000);
  EXPECT_EQ(shared.device(), current_device());
  EXPECT_EQ(memory_kind_of(shared), on_gpu() ? memory_kind::managed : memory_kind::ordinary);
  std::fill_n(borrow_on_host(shared).data(), 5000, 3.0F);
  advise(shared, advice::preferred_location);
  prefetch(shared, current_device());
  shared *= 2;
  prefetch(shared(S(1000, {})), device::cpu());
  EXPECT_EQ(borrow_on_host(shared).data()[4999], 6);
  EXPECT_EQ(shared.to_vector(), std::vector(5000, 6.0F));
}

TEST(Managed, IsNotWhatOrdinaryGpuMemoryIs) {
  NEEDS_GPU();
  EXPECT_REFUSED(error, borrow_on_host(empty(4)), "cupric::managed");
  EXPECT_REFUSED(error, prefetch(empty(4), device::cpu()), "prefetch needs a managed array");
}

TEST(Pool, CountsLimitsAndTrims) {
  constexpr std::int64_t mebibyte = 1 << 20;
  const memory_pool pool;
  pool.trim();
  pool.reset_peak();
  const pool_statistics before = pool.statistics();
  EXPECT_EQ(before.limit, std::nullopt);
  static_cast<void>(empty<char>(256 * mebibyte));
  EXPECT_EQ(pool.statistics().bytes_used, before.bytes_used);
  EXPECT_EQ(pool.statistics().peak_bytes_used, before.bytes_used + 256 * mebibyte);
  EXPECT_GE(pool.statistics().bytes_held, 256 * mebibyte);
  pool.trim();
  EXPECT_LE(pool.statistics().bytes_held, before.bytes_held);

  pool.set_limit(before.bytes_used + 24 * mebibyte);
  const auto kept = full<char>(16 * mebibyte, 7);
  EXPECT_REFUSED(out_of_memory, empty<char>(16 * mebibyte), "16.00 MiB", "limit is", "set_limit");
  EXPECT_EQ(kept(-1).item(), 7);
  EXPECT_REFUSED(error, pool.set_limit(-1), "-1 bytes");
  pool.set_limit({});
  EXPECT_EQ(empty<char>(16 * mebibyte).size(), 16 * mebibyte);
}

}  // namespace
}  // namespace cupric::test
