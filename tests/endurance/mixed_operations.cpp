// Threads and streams work at random on shared arrays, and a copy on the host says what they must hold.
#include <malloc.h>
#include <unistd.h>

#include <mutex>
#include <numeric>

#include "runtime/api_checks.hpp"

namespace cupric::test {
namespace {

/// It wraps, so every result is exact.
using word = std::uint32_t;

struct slot {
  std::mutex mutex;
  array<word> values = zeros<word>({2, 2});
  std::vector<word> expected = std::vector<word>(4);
};

class worker {
 public:
  explicit worker(unsigned seed) : random_(seed) {}

  void step(std::span<slot> slots) {
    const unsigned first = below(slots.size());
    slot &to = slots[first], &from = slots[(first + 1 + below(slots.size() - 1)) % slots.size()];
    const std::scoped_lock lock(to.mutex, from.mutex);
    if (below(500) == 0) other_ = stream();
    const stream_scope on(below(3) == 0 ? other_ : current_stream());
    change(to, from);
    ASSERT_TRUE(below(200) != 0 || to.values.to_vector() == to.expected);
  }

 private:
  unsigned below(std::size_t count) { return random_() % count; }

  void change(slot& to, const slot& from) {
    array<word>& x = to.values;
    std::vector<word>& host = to.expected;
    const std::int64_t columns = x.shape()[1], rows = x.shape()[0], size = x.size();
    const std::vector<word> old = host;
    const word* const was = old.data();
    const auto each = [&, is = host.data()](auto value) {
      for (std::int64_t at = 0; at < size; ++at) is[at] = value(at);
    };
    const word salt = random_();
    // A large array soon makes way, since the host is slow to follow it.
    switch (size > 100'000 && below(2) == 0 ? 0 : below(10)) {
      case 0: {
        // Now and then too large for the lists of small blocks.
        const std::int64_t height = 2 + below(15), width = 2 + below(below(2000) == 0 ? 60'000 : 30);
        const word carried = std::accumulate(from.expected.begin(), from.expected.end(), salt);
        x = reshape(arange<word>(height * width), {height, width}) * 7U + sum<word>(from.values) + salt;
        host.resize(height * width);
        for (word at = 0; at < host.size(); ++at) host[at] = at * 7 + carried;
        return;
      }
      case 1:
        x = x * 3U + from.values(-1, -1);
        return each([&](auto at) { return was[at] * 3 + from.expected.back(); });
      case 2:
        x(S(1, {})) = x(S({}, -1)) + salt;
        return each([&](auto at) { return at < columns ? was[at] : was[at - columns] + salt; });
      case 3:
        x = copy(transpose(x));
        return each([&](auto at) { return was[at % rows * columns + at / rows]; });
      case 4:
        x = cumulative_sum<word>(x, {.axis = 0});
        return each([&](auto at) { return was[at] + (at < columns ? 0 : host[at - columns]); });
      case 5: x = reshape(sort(reshape(x, -1)), x.shape()); return std::sort(host.data(), host.data() + size);
      case 6: x[x % 3U == 0U] = salt; return each([&](auto at) { return was[at] % 3 == 0 ? salt : was[at]; });
      case 7:
        x = reshape(x, -1)[x % static_cast<word>(size)] + x;
        return each([&](auto at) { return was[was[at] % size] + was[at]; });
      case 8: {
        const auto before = x + salt;
        x.fill(1U);
        x = before + x;
        return each([&](auto at) { return was[at] + salt + 1; });
      }
      default: x = from_host(host, x.shape());
    }
  }

  std::mt19937 random_;
  stream other_;
};

struct memory_use {
  std::int64_t heap, resident, used, held;
};

memory_use memory_at_rest() {
  synchronize();
  std::int64_t pages = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  const pool_statistics pool = memory_pool().statistics();
  const auto heap = mallinfo2();
  return {static_cast<std::int64_t>(heap.uordblks + heap.hblkhd), resident * getpagesize(), pool.bytes_used,
          pool.bytes_held};
}

TEST(Endurance, MixedOperationsStayRightAndMemoryStaysFlat) {
  constexpr unsigned rounds = 10, thread_count = 4;
  const int steps = case_count(10'000);
  std::vector<memory_use> after;
  for (unsigned round = 0; round < rounds; ++round) {
    {
      std::array<slot, 16> slots;
      const auto work = [&, place = current_device()](unsigned seed) {
        const device_scope here(place);
        worker own(seed);
        for (unsigned step = 0; step < steps / (rounds * thread_count); ++step) own.step(slots);
      };
      std::vector<std::jthread> threads;
      while (threads.size() < thread_count) threads.emplace_back(work, round * thread_count + threads.size());
      threads.clear();
      for (const slot& each : slots)
        ASSERT_EQ(each.values.to_vector(), each.expected) << "in round " << round;
    }
    const memory_use& now = after.emplace_back(memory_at_rest());
    std::cout << "after " << (round + 1) * (steps / rounds) << " steps, in KiB: heap " << (now.heap >> 10)
              << ", resident " << (now.resident >> 10) << ", pool " << (now.held >> 10) << " with "
              << (now.used >> 10) << " in use\n";
  }
  // By halfway, nearly every kernel has been loaded and the pools are full.
  const memory_use &halfway = after[rounds / 2], &last = after.back();
  EXPECT_EQ(last.used, halfway.used);
  EXPECT_LE(last.held, halfway.held + (64 << 20));
  EXPECT_LE(last.heap, halfway.heap + (16 << 20));
  // A sanitizer has a heap of its own, which holds freed memory back.
  EXPECT_TRUE(last.heap == 0 || last.resident <= halfway.resident + (96 << 20));
}

}  // namespace
}  // namespace cupric::test
