// Each call of the driver fails in turn. The stand-in runs no kernels, so the values here travel by copies.
#include <numeric>
#include <set>

#include "three_cards.hpp"

namespace cupric::test {
namespace {

/// Allocates in every way, and uses kernels, streams, events, a graph and two cards.
std::vector<float> sample_program(const array<float>& kept) {
  const array<float> small = kept(S(100)) * 2, large = ones(1 << 19);
  const array<float> total = sum(large) + small;
  const auto staging = pinned(kept.size());
  const stream other;
  event done;
  {
    const stream_scope on(other);
    copy_async(staging, kept);
    done.record();
  }
  current_stream().wait(done);
  capture([&] { small += total * 2; }).launch();
  const auto shared = managed(kept.size());
  copy_async(shared, staging);
  std::vector<float> values = shared.to(device::gpu(1)).to_vector();
  synchronize();
  return values;
}

int allocations_when_trimmed() {
  synchronize();
  for (const device each : {device::gpu(0), device::gpu(1), device::cpu()}) memory_pool(each).trim();
  return ask("stand_in_allocations");
}

/// The calls that freeing makes. A destructor cannot throw, so what they refuse stays with the driver.
bool gives_back(std::string_view call) { return call.starts_with("cuMemFree") || call == "cuCtxGetCurrent"; }

constexpr int no_memory = 2;

void fail_each_call(int status) {
  // So that every run makes the same calls. queue_order.cpp fails those of the queue.
  detail::set_queue_mode(detail::queue_mode::off);
  std::vector<float> values(1000);
  std::iota(values.begin(), values.end(), 1);
  const array<float> kept = from_host(values);
  ASSERT_EQ(sample_program(kept), values);
  std::set<std::string> thrown;
  for (int number = 1;; ++number) {
    const int allocations = allocations_when_trimmed();
    const std::int64_t used = bytes_in_use();
    std::string message;
    ask("stand_in_fail_call", number, status);
    try {
      EXPECT_EQ(sample_program(kept), values);
    } catch (const error& failure) {
      message = failure.what();
    }
    const char* call = nullptr;
    ask("stand_in_stop_failing", &call);
    if (call == nullptr) break;
    SCOPED_TRACE(std::to_string(number) + ": " + call + ": " + message);
    if (!message.empty()) thrown.insert(call);
    EXPECT_EQ(kept.to_vector(), values);
    EXPECT_EQ(sample_program(kept), values);
    const int left = allocations_when_trimmed();
    EXPECT_TRUE(left <= allocations + (message.empty() && gives_back(call))) << left - allocations << " more";
    EXPECT_EQ(bytes_in_use(), used);
  }
  // A call that lacked memory is tried again once the pool has given its idle memory back.
  for (const char* call : {"cuGraphLaunch", "cuLaunchKernelEx", "cuMemcpyPeerAsync", "cuStreamSynchronize"})
    EXPECT_EQ(thrown.contains(call), status != no_memory) << call;
}

CARDS_TEST(ADriverCallThatFailsHarmsNothing) { fail_each_call(999); }
CARDS_TEST(ADriverCallThatFindsNoMemoryHarmsNothing) { fail_each_call(no_memory); }

}  // namespace
}  // namespace cupric::test
