// The kernel language, which must mean the same on both devices.
#include <algorithm>
#include <bit>
#include <numeric>

#include "kernel_checks.hpp"
#include "language/atomics.cuh"
#include "language/blocks.cuh"
#include "language/formulas.cuh"
#include "language/variables.cuh"
#include "language/warps.cuh"

namespace cupric::test {
namespace {

TEST(Maths, ExtremesOrderZerosAndSkipNans) {
  const auto a = cu::from_host({-0.f, 0.f, -0.f, 0.f, NAN, -2.f, 3.f}),
             b = cu::from_host({0.f, -0.f, -0.f, 0.f, -1.f, NAN, -4.f});
  const float least[] = {-0.f, -0.f, -0.f, 0.f, -1, -2, -4}, greatest[] = {0.f, 0.f, -0.f, 0.f, -1, -2, 3};
  const auto out = cu::zeros({7, 8});
  launch<take_extremes>({.threads = 7}, a, b, out);
  EXPECT_TRUE(follows(cu::reshape(cu::reinterpret<unsigned>(out), {-1}), 56, [&](auto at) {
    return std::bit_cast<unsigned>((at % 8 < 4 ? least : greatest)[at / 8]);
  }));
}

TEST(Blocks, IndicesCountInThreeDimensions) {
  const auto out = cu::full({2, 3, 4, 3, 2, 5}, -1);
  launch<number_threads>({.threads = {5, 2, 3}, .blocks = {4, 3, 2}}, out);
  EXPECT_TRUE(follows(out, out.shape(), [](auto i) { return i; }));
}

TEST(Blocks, BarriersTakeVotes) {
  const auto out = cu::zeros<int>({70, 5});
  launch<vote_at_barriers>({.threads = 70}, out);
  EXPECT_TRUE(follows(out, out.shape(), [](auto i) { return std::array{24, 1, 0, 1, 0}[i % 5]; }));
}

TEST(Blocks, AFencePublishesToOtherBlocks) {
  const auto total = cu::zeros<int>(1);
  launch<sum_in_last_block>({.threads = 64, .blocks = 50}, cu::zeros<int>(50), cu::zeros<unsigned>(1), total);
  EXPECT_EQ(total.item(), 50 * 51 / 2);
}

TEST(Blocks, ThreadsThatSleepLetOthersRun) {
  const auto order = cu::zeros<int>(1);
  launch<take_turns>({.threads = 128}, order);
  EXPECT_EQ(order.item(), 4321);
}

TEST(Blocks, PrintfArrivesByTheNextSynchronisation) {
  testing::internal::CaptureStdout();
  EXPECT_NO_THROW((launch<greet>({.threads = 4}, -7, 0.25), cu::synchronize()));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "thread 2: -7 0.25 1099511627776\n");
}

template <class T>
void expect_shuffles(const dimensions& block, T unit) {
  const int threads = block.x * block.y * block.z;
  std::vector<T> in(threads);
  for (int t = 0; t < threads; ++t) in[t] = unit * t;
  const auto out = cu::zeros<T>({8, threads});
  launch<shuffle_lanes<T>>({.threads = block}, from_host(in), out);
  const std::vector<T> got = out.to_vector();
  for (int t = 0; t < threads; ++t) {
    const int lane = t % 32, first = t - lane;
    const int sources[] = {first + 5,
                           t / 8 * 8 + 3,
                           lane < 3 ? t : t - 3,
                           t % 8 < 3 ? t : t - 3,
                           lane > 28 ? t : t + 3,
                           t % 16 > 12 ? t : t + 3,
                           t ^ 21,
                           first + 31 - lane};
    for (int row = 0; row < 8; ++row) ASSERT_EQ(got[row * threads + t], in[sources[row]]) << row << ' ' << t;
  }
}

TEST(Warps, Shuffle) {
  expect_shuffles<int>(64, -3);
  expect_shuffles<int>({4, 3, 8}, 1);
  expect_shuffles<double>({16, 4}, 0.1);
  expect_shuffles<std::int64_t>(32, 0x100000001);
}

TEST(Warps, VoteAndMatchInAShortWarpToo) {
  const auto out = cu::zeros<unsigned>({8, 44});
  launch<vote_in_warps<44>>({.threads = {11, 4}}, out);
  EXPECT_TRUE(follows(out, out.shape(), [](auto i) {
    const unsigned t = i % 44;
    const bool first = t < 32;
    const unsigned rows[] = {first ? 0x49249249U : 0x492U,
                             !first,
                             first,
                             0xfU << t % 32 / 4 * 4,
                             first ? ~0U : 0,
                             first,
                             first ? ~0U : 0xfffU,
                             t % 2 == 0 ? t ^ 2 : t / 32 * 32 + 1};
    return rows[i / 44];
  }));
}

TEST(Warps, ReduceInHardware) {
  SKIP_UNLESS(!on_gpu() || current_device().capability().major >= 8, "needs compute capability 8.0");
  auto in = random_numbers<int>(64, 1000);
  for (int& value : in) value -= 500;
  const auto out = cu::zeros<int>({4, 64});
  launch<reduce_in_hardware<int>>({.threads = 64}, from_host(in), out);
  EXPECT_TRUE(follows(out, out.shape(), [&](auto i) {
    const auto first = in.begin() + i % 64 / 32 * 32, last = first + 32;
    return std::array{std::accumulate(first, last, 0), *std::min_element(first, last),
                      *std::max_element(first, last),
                      std::accumulate(first, last, 0, std::bit_xor())}[i / 64];
  }));
}

template <class T, class... Op>
void expect_collectives(const std::function<T(unsigned)>& make, const std::function<T(T, T)>& op,
                        const std::function<double(T)>& shown) {
  for (const dimensions block : {dimensions(1), {7}, {32}, {33}, {10, 10}, {5, 6, 7}, {1024}}) {
    const int threads = block.x * block.y * block.z;
    std::vector<T> in;
    for (const unsigned value : random_numbers<unsigned>(threads, 10)) in.push_back(make(value));
    const T initial = make(7);
    const auto out = cu::zeros<T>({7, threads});
    launch<combine_threads<T, Op...>>({.threads = block}, from_host(in), initial, out);
    const std::vector<T> got = out.to_vector();
    const auto fold = [&](T start, int from, int to) {
      return std::accumulate(in.data() + from, in.data() + to, start, op);
    };
    const T total = fold(in[0], 1, threads);
    for (int t = 0; t < threads; ++t) {
      const int first = t / 32 * 32, end = std::min(first + 32, threads);
      const T right[] = {fold(in[first], first + 1, end),
                         fold(in[first], first + 1, t + 1),
                         fold(initial, first, t),
                         total,
                         fold(in[0], 1, t + 1),
                         fold(initial, 0, t),
                         in[first]};
      for (int row = 0; row < 7; ++row) {
        ASSERT_EQ(shown(got[row * threads + t]), shown(right[row])) << row << ", " << t << " of " << threads;
      }
    }
  }
}

TEST(Collectives, AddByDefault) {
  expect_collectives<float>([](unsigned v) { return v * 0.5f; }, std::plus(), std::identity());
}

TEST(Collectives, KeepTheOrderOfStructs) {
  expect_collectives<digits, join_digits>(
      [](unsigned v) {
        return digits{v, 11, 1};
      },
      join_digits(), [](digits d) { return d.value + d.count * 0x1p32; });
}

template <class T>
void expect_integer_atomics() {
  const int n = 600;
  auto in = random_numbers<T>(n, 1'000'000);
  // Negative values wrap for unsigned types, and 64-bit types get values that need both words.
  for (T& value : in) value = (value - 500'000) * (sizeof(T) == 8 ? 100'003 : 1);
  std::vector<T> right = {0, 1000, 0, static_cast<T>(-1), 0, 0, 0, 0};
  const array<T> cells = from_host(right), displaced = cu::zeros<T>(n);
  launch<update_integers<T>>({.threads = 50, .blocks = n / 50}, from_host(in), cells, displaced);
  for (const T v : in) {
    right = {right[0] + v,           std::min(right[1], v), std::max(right[2], v), right[3] & (v | 0x50),
             right[4] | (v & 0x333), right[5] ^ v,          right[6] + 3};
  }
  std::vector<T> got = cells.to_vector(), exchanged = displaced.to_vector();
  exchanged.push_back(got.back());
  got.pop_back();
  EXPECT_EQ(got, right);
  std::sort(exchanged.begin(), exchanged.end());
  EXPECT_EQ(exchanged, counting<T>(n + 1).to_vector());
}

TEST(Atomics, OnIntegers) {
  expect_integer_atomics<int>();
  expect_integer_atomics<unsigned>();
  expect_integer_atomics<std::int64_t>();
  expect_integer_atomics<std::uint64_t>();
}

template <class T>
void expect_float_atomics() {
  const auto cells = cu::zeros<T>(2);
  const auto seen = cu::zeros(400);
  launch<count_in_floats<T>>({.threads = 40, .blocks = 10}, cells, seen);
  EXPECT_TRUE(holds(cells, {200, 200}));
  std::vector<float> olds = seen.to_vector();
  std::sort(olds.begin(), olds.end());
  for (int i = 0; i < 400; ++i) ASSERT_EQ(static_cast<int>(olds[i]), i / 2);
}

TEST(Atomics, OnFloats) {
  expect_float_atomics<float>();
  expect_float_atomics<double>();
  expect_float_atomics<half>();
  expect_float_atomics<bfloat16>();
}

TEST(Atomics, CountersWrapAndScopesHold) {
  const auto cells = from_host({1000U, 0U, 0U, 0U, 0U, 0U, 0U});
  const auto narrow = cu::zeros<std::uint16_t>(2);
  launch<update_counters<6>>({.threads = 40, .blocks = 10}, cells, cu::zeros(1), narrow);
  EXPECT_TRUE(holds(cells, {200, 400 % 7, 7 - 400 % 7, 400, 1, 1, 40}));
  EXPECT_TRUE(holds(narrow, {7, 0}));
}

TEST(Formulas, GiveTheirValues) {
  struct row {
    const char* text;
    double right, tolerance;
  };
#define CLOSE(formula, right) {#formula, right, 2e-6},
#define EXACT(formula, right) {#formula, right, 0},
  const std::vector<row> rows = {CLOSE_FORMULAS(CLOSE) EXACT_FORMULAS(EXACT)};
  const auto out = cu::empty<double>(rows.size());
  launch<work_out_formulas>({}, from_host({0.75f}), 0.75, 0x00f0a010, out);
  const std::vector<double> got = out.to_vector();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_NEAR(got[i], rows[i].right, rows[i].tolerance * std::abs(rows[i].right)) << rows[i].text;
  }
}

TEST(Variables, ConstantsStartAsInitialisedAndFollowWrites) {
  const auto a = cu::ones(3);
  launch<apply_weights>({.threads = 3}, a);
  EXPECT_EQ(read_variable<weights>()[0][2], 3);
  write_variable<weights>({{{0, 0, 0}, {10, 100, 1000}}});
  launch<apply_weights>({.threads = 3}, a);
  EXPECT_TRUE(holds(a, {40, 500, 6000}));
}

TEST(Variables, AreSharedBetweenKernels) {
  const auto out = cu::zeros<int>(1);
  launch<count_calls>({.threads = 5, .blocks = 2});
  launch<read_calls>({}, out);
  EXPECT_EQ(out.item(), 110);
  launch<count_calls>({.threads = 3});
  EXPECT_EQ(read_variable<tally::calls>(), 113);
  write_variable<tally::calls>(-1);
  launch<read_calls>({}, out);
  EXPECT_EQ(out.item(), -1);
}

TEST(Variables, AreReadByFunctionsWhenTheyAreComputed) {
  const auto lazy = fn<calibrated>(counting(3)) + 1;
  write_variable<tuning>({.gain = 2, .offset = 10});
  launch<note>({}, 100);
  EXPECT_TRUE(holds(lazy, {111, 113, 115}));
  launch<note>({}, 200);
  EXPECT_TRUE(holds(fn<calibrated>(counting(3)) + 1, {211, 213, 215}));
  EXPECT_EQ(read_variable<tuning>().offset, 10);
}

TEST(Variables, HaveACopyOnEachDevice) {
  NEEDS_GPU();
  write_variable<tally::last_seen>(1);
  {
    const device_scope on(device::cpu());
    launch<note>({}, 2);
  }
  EXPECT_EQ(tally::last_seen, 2);
  EXPECT_EQ(read_variable<tally::last_seen>(), 1);
}

}  // namespace
}  // namespace cupric::test
