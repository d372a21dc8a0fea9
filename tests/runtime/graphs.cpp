#include "api_checks.hpp"

CUPRIC_DEVICE_CODE(
    struct graph_line {
      double slope;
      float intercept;
    };
    __device__ int graph_tally;

    __global__ void graph_apply(cu::span<float> values, const float* more, graph_line line) {
      values[threadIdx.x] = values[threadIdx.x] * line.slope + line.intercept + more[threadIdx.x];
    } __global__ void graph_count() { graph_tally += 1; } __global__ void graph_double() {
      graph_tally *= 2;
    })

namespace cupric::test {
namespace {

TEST(Graphs, RunNothingUntilLaunchedAndReadArraysEachTime) {
  const auto a = counting(3), b = ones(3), c = zeros(3);
  float scale = 2;
  const graph step = capture([&] {
    c += a * b;
    c *= scale;
  });
  EXPECT_EQ(step.size(), 2);
  EXPECT_TRUE(holds(c, {0, 0, 0}));
  scale = 100;
  step.launch();
  EXPECT_TRUE(holds(c, {0, 2, 4}));
  b.fill(3);
  step.launch();
  EXPECT_TRUE(holds(c, {0, 10, 20}));
  capture([] {}).launch();
  EXPECT_REFUSED(error, graph().launch(), "holds nothing");
}

TEST(Graphs, KeepTheirArraysAndReuseTheirTemporaries) {
  constexpr std::int64_t size = 1 << 19;
  const std::int64_t before = bytes_in_use();
  {
    array<float> result;
    graph chain;
    {
      const auto input = ones(size);
      chain = capture([&] {
        result = input + 1;
        for (int step = 0; step < 20; ++step) result = result + 1;
      });
    }
    EXPECT_EQ(bytes_in_use() - before, 3 * 4 * size);
    const std::array bystanders{zeros(size), zeros(size), zeros(size)};
    for (int times = 0; times < 2; ++times) {
      chain.launch();
      EXPECT_TRUE(follows(result, size, [](auto) { return 22; }));
    }
    for (const auto& each : bystanders) EXPECT_TRUE(follows(each, size, [](auto) { return 0; }));
    chain.launch();
    chain = {};
    EXPECT_EQ(result(-1).item(), 22);
  }
  EXPECT_EQ(bytes_in_use(), before);
}

TEST(Graphs, ShareNoScratchWithOtherWork) {
  constexpr int size = 1 << 21, rounds = 20;
  const auto a = ones<int>(size);
  const std::array totals{zeros<std::int64_t>({}), zeros<std::int64_t>({}), zeros<std::int64_t>({})};
  const std::array graphs{capture([&] { totals[0] += sum(a); }), capture([&] { totals[1] += sum(a); })};
  const std::array<stream, 3> streams;
  for (int round = 0; round < 3 * rounds; ++round) {
    const stream_scope on(streams[round / 2 % 3]);
    round % 3 == 2 ? void(totals[2] += sum(a)) : graphs[round % 3].launch();
  }
  for (const auto& total : totals) EXPECT_EQ(total.item(), std::int64_t{rounds} * size);
}

TEST(Graphs, IncludeScansSortsAndScatters) {
  const auto keys = from_host(std::vector{3, 1, 2}), marks = zeros<int>(4);
  const expr<int> older = keys * 2;
  array<std::int64_t> running;
  const graph step = capture([&] {
    running = cumulative_sum(sort(keys));
    marks[keys] = older;
  });
  step.launch();
  EXPECT_TRUE(holds(running, {1, 3, 6}));
  keys.copy_from(std::vector{2, 0, 1});
  step.launch();
  EXPECT_TRUE(holds(running, {0, 1, 3}));
  EXPECT_TRUE(holds(marks, {2, 4, 6, 6}));
  EXPECT_REFUSED(error, capture([&] { static_cast<void>(nonzero(keys)); }), "must wait", "cupric::capture");
}

TEST(Graphs, IncludeLibraryRoutines) {
  const auto x = ones({2, 2}), doubling = ones({2, 2});
  const graph step = capture([&] { x.assign(matmul(doubling, x)); });
  for (int times = 0; times < 3; ++times) step.launch();
  EXPECT_TRUE(holds(x, {2, 2}, {8, 8, 8, 8}));
}

TEST(Graphs, LeaveExpressionsTheirValues) {
  const auto a = counting(3), c = zeros(3);
  const expr<float> used = a * 2, alias = a, unused = a + 5;
  expr<float> inner;
  const graph step = capture([&] {
    c.assign(used + alias);
    const expr<float> before_the_write = a * 1;
    a += 1;
    inner = before_the_write + 1;
  });
  EXPECT_TRUE(holds(unused, {5, 6, 7}));
  step.launch();
  const expr<float> between = a * 2, of_inner = inner * 2;
  step.launch();
  EXPECT_TRUE(holds(a, {2, 3, 4}));
  EXPECT_TRUE(holds(c, {0, 3, 6}));
  EXPECT_TRUE(holds(used, {0, 2, 4}));
  EXPECT_TRUE(holds(between, {2, 4, 6}));
  EXPECT_TRUE(holds(of_inner, {2, 4, 6}));
  EXPECT_TRUE(holds(inner, {2, 3, 4}));
}

TEST(Graphs, IncludeUsersKernelsAndTheirVariables) {
  const auto values = zeros(6), more = counting(3);
  const graph step = capture([&] {
    launch<graph_apply>({.threads = 3}, values(S({}, {}, 2)), more + 1, graph_line{2, 10});
    launch<graph_count>({});
    launch<graph_double>({});
  });
  write_variable<graph_tally>(1);
  step.launch();
  launch<graph_count>({});
  launch<graph_double>({});
  step.launch();
  launch<graph_count>({});
  EXPECT_EQ(read_variable<graph_tally>(), 23);
  EXPECT_TRUE(holds(values, {33, 0, 36, 0, 39, 0}));
}

TEST(Graphs, IncludeCopiesCallbacksAndOtherStreams) {
  const auto in = pinned(3), out = pinned(3), work = empty(3);
  const stream side;
  int calls = 0;
  const graph step = capture([&] {
    copy_async(work, in);
    event uploaded;
    uploaded.record();
    side.wait(uploaded);
    const stream_scope on(side);
    copy_async(out, work * 2);
    side.enqueue([&] { ++calls; });
  });
  for (const float value : {1.0F, 5.0F}) {
    in.fill(value);
    step.launch();
    EXPECT_EQ(out(2).item(), 2 * value);
  }
  synchronize();
  EXPECT_EQ(calls, 2);
}

TEST(Graphs, RefuseWhatWaitsAndLeaveTheStreamUsable) {
  const auto a = counting(3);
  const graph other = capture([&] { a += 1; });
  event outside;
  outside.record();
  const auto capturing = [&](const std::function<void()>& misuse) {
    return capture([&] {
      a += 1;
      misuse();
    });
  };
  EXPECT_REFUSED(error, capturing([&] { sum(a).item(); }), "item()", "nothing runs", "move it out");
  EXPECT_REFUSED(error, capturing([&] { a.to_vector(); }), "copying to the host");
  EXPECT_REFUSED(error, capturing([&] { printed(a); }), "cupric::capture");
  EXPECT_REFUSED(error, capturing([&] { counting(3); }), "copying from the host");
  EXPECT_REFUSED(error, capturing([&] { static_cast<void>(borrow(pinned(1))); }), "to the host");
  EXPECT_REFUSED(error, capturing(synchronize), "synchronize");
  EXPECT_REFUSED(error, capturing([] { elapsed([] {}); }), "elapsed");
  EXPECT_REFUSED(error, capturing([&] { current_stream().wait(outside); }), "edge of a capture");
  EXPECT_REFUSED(error, capturing([&] { other.launch(); }), "inside a capture");
  EXPECT_REFUSED(error, capturing([&] { capturing([] {}); }), "do not nest");
  EXPECT_REFUSED(std::domain_error, capturing([] { throw std::domain_error("mine"); }), "mine");
  EXPECT_TRUE(holds(a, {0, 1, 2}));
  capturing([&] { EXPECT_THROW(a(0).item(), error); }).launch();
  EXPECT_EQ(sum(a).item(), 6);
}

TEST(Graphs, LeaveOtherThreadsRunning) {
  const auto mine = zeros(3), theirs = zeros(3);
  capture([&] {
    mine += 1;
    std::thread([&] {
      theirs += 1;
      synchronize();
      memory_pool().trim();
      EXPECT_TRUE(holds(theirs + mine, {1, 1, 1}));
    }).join();
    mine += 1;
  }).launch();
  EXPECT_TRUE(holds(mine, {2, 2, 2}));
}

TEST(Graphs, ReportAKernelsFault) {
  const auto values = zeros(2), more = zeros(3);
  const graph step = capture([&] { launch<graph_apply>({.threads = 3}, values, more, graph_line{1, 1}); });
  for (int times = 0; times < 2; ++times) EXPECT_FAULT(step.launch(), "graph_apply", "index 2");
}

}  // namespace
}  // namespace cupric::test
