// Philox, the distributions and the shorthands. Every test is seeded.
#include <iostream>

#include "algorithm_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void draw_in_threads(cu::random::streams streams, cu::span<double, 2> out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= out.extent(1)) return;
    cu::random::philox draw = streams[i];
    out(0, i) = draw();
    out(1, i) = draw.uniform();
    out(2, i) = draw.uniform<double>();
    out(3, i) = draw.normal();
    out(4, i) = draw.normal<double>();
    out(5, i) = draw.exponential();
    out(6, i) = draw.exponential<double>();
    out(7, i) = draw.below(3ULL << 62);
    out(8, i) = draw.poisson(3);
    out(9, i) = draw.poisson(40);
  }

  struct philox_case { unsigned long long low, high, key; cu::detail::philox_block result; };
)
// clang-format on

namespace cupric::test {
namespace {

using random::generator;
/// The chance of a value up to and including this one.
using distribution = std::function<double(double)>;

constexpr index_t draws = 100'000;

std::vector<double> reals_in(const any_operand& x) {
  std::vector<double> values;
  for (const number value : download(x).values) values.push_back(value.real());
  return values;
}

/// Pearson's test over equally likely bins, which right draws fail once in 150,000 seeds. A whole number is
/// spread evenly over its share of the chance.
testing::AssertionResult fits(const std::vector<double>& values, const distribution& chance,
                              bool whole = false, int bins = 100) {
  std::mt19937 spread;
  std::vector<double> counts(bins);
  for (const double value : values) {
    const double upper = chance(value), lower = whole ? chance(value - 1) : upper;
    if (!(upper >= 0 && upper <= 1) || (whole && lower == upper))
      return testing::AssertionFailure() << value << " cannot be drawn";
    ++counts[std::min<int>(bins - 1, bins * (lower + (upper - lower) * 0x1p-32 * spread()))];
  }
  const double expected = double(values.size()) / bins, variance = 2.0 / 9 / (bins - 1);
  double statistic = 0;
  for (const double count : counts) statistic += (count - expected) * (count - expected) / expected;
  // Its cube root is close to normal (Wilson and Hilferty, 1931).
  const double deviations = (std::cbrt(statistic / (bins - 1)) - 1 + variance) / std::sqrt(variance);
  if (std::abs(deviations) < 4.5) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "chi-squared is " << statistic << " over " << bins << " bins";
}

testing::AssertionResult fits(const any_operand& x, const distribution& chance) {
  const std::vector<double> values = reals_in(x);
  // The steps between 16-bit floats would show in finer bins.
  if (is_short_float(x.type)) return fits({values.begin(), values.begin() + 20'000}, chance, false, 16);
  return fits(values, chance, !is_floating(x.type));
}

distribution uniform_on(double low, double high) {
  return [=](double x) { return x < high ? (x - low) / (high - low) : NAN; };
}
distribution integers_from(double low, double count) {
  return [=](double x) { return std::clamp((x - low + 1) / count, 0.0, 1.0); };
}
distribution normal_with(double mean, double deviation) {
  return
      [=](double x) { return std::isfinite(x) ? std::erfc((mean - x) / deviation / std::sqrt(2)) / 2 : NAN; };
}
distribution exponential_with(double scale) {
  return [=](double x) { return -std::expm1(-x / scale); };
}
distribution weighted(std::vector<double> totals) {
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  return [=](double x) { return x < 0 ? 0 : x < totals.size() ? totals[x] / totals.back() : 1; };
}
distribution poisson_with(double mean) {
  if (mean > 1e5) return [=](double x) { return normal_with(mean, std::sqrt(mean))(x + 0.5); };
  std::vector<double> terms(2 * static_cast<int>(mean) + 50);
  for (int k = 0; k < std::ssize(terms); ++k)
    terms[k] = std::exp(k * std::log(mean) - mean - std::lgamma(k + 1));
  return weighted(terms);
}

TEST(Philox, MatchesItsKnownAnswers) {
  // The philox4x32-10 rows of tests/kat_vectors in Random123, by D. E. Shaw Research.
  const std::vector<philox_case> known{
      {0, 0, 0, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}}},
      {~0ULL, ~0ULL, ~0ULL, {{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}}},
      {0x85a308d3'243f6a88,
       0x03707344'13198a2e,
       0x299f31d0'a4093822,
       {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}}};
  const auto block_of =
      CUPRIC_FN((philox_case in) { return cu::detail::philox_at(in.low, in.high, in.key); });
  const std::vector<detail::philox_block> blocks = block_of(from_host(known)).to_vector();
  for (std::size_t i = 0; i < known.size(); ++i)
    EXPECT_TRUE(std::ranges::equal(blocks[i].words, known[i].result.words)) << i;
  random::philox stream(0, 0);
  for (const unsigned word : known[0].result.words) EXPECT_EQ(stream(), word);
  EXPECT_EQ(stream(), detail::philox_at(0, 1, 0).words[0]);
}

TEST(Generator, GivesTheSameNumbersOnEveryDevice) {
  generator rng(2024);
  EXPECT_TRUE(holds(rng.integers(6, 0, 1000), {268, 435, 49, 482, 442, 494}));
  EXPECT_TRUE(holds(rng.integers<std::uint64_t>(2, 0, UINT64_MAX, {.endpoint = true}),
                    {0x678f869effe0fb25, 0xd3ce73964b4324f5}));
  EXPECT_TRUE(holds(rng.uniform(5), {0x13c07ap-24, 0x1c5167p-24, 0x9d7796p-24, 0x14a4bdp-24, 0xdd353fp-24}));
  EXPECT_TRUE(holds(rng.permutation(6), {4, 5, 1, 2, 3, 0}));
}

TEST(Generator, ADrawHasOneValueHoweverItIsComputed) {
  const auto draw = [] { return generator(5).uniform({37, 52}); };
  const host_array whole = download(draw());
  EXPECT_TRUE(identical(transpose(draw()), permuted(whole, {1, 0})));
  EXPECT_TRUE(identical(draw()(S(), S(49, 0, -3)), sliced(whole, 1, 49, -3, 17)));
  EXPECT_TRUE(identical(max(draw(), {.axis = 0}), reference(reduce_op::max, whole, {0}, false)));
  const auto named = draw();
  EXPECT_FALSE(any(named != named(S(), S())).item());
  const device_scope on(device::cpu());
  EXPECT_TRUE(identical(draw(), whole));
}

TEST(Generator, TakesItsCountersWhenADrawIsWritten) {
  generator early(5);
  generator late = early;
  const host_array first = download(early.uniform(1001)), second = download(early.uniform(1001));
  const auto waiting = late.uniform(1001);
  EXPECT_TRUE(identical(late.uniform(1001), second));
  EXPECT_TRUE(identical(waiting, first));
  EXPECT_FALSE(same(first, second));
}

TEST(Generator, NeighboursLaterDrawsAndOtherSeedsAreIndependent) {
  generator rng(0);
  const std::vector<double> first = reals_in(rng.uniform(draws + 4));
  const auto independent_of = [&](const std::vector<double>& other, int lag) {
    std::vector<double> joint(draws);
    for (index_t i = 0; i < draws; ++i) joint[i] = (std::floor(first[i] * 10) + other[i + lag]) / 10;
    return fits(joint, uniform_on(0, 1));
  };
  for (const int lag : {1, 2, 4}) EXPECT_TRUE(independent_of(first, lag)) << lag;
  EXPECT_TRUE(independent_of(reals_in(rng.uniform(draws)), 0));
  for (const std::uint64_t seed : {1ULL, 1ULL << 32})
    EXPECT_TRUE(independent_of(reals_in(generator(seed).uniform(draws)), 0));
  EXPECT_FALSE(independent_of(first, 0));
}

template <class T>
void expect_real_distributions() {
  generator rng(1);
  EXPECT_TRUE(fits(rng.uniform<T>(draws), uniform_on(0, 1)));
  EXPECT_TRUE(fits(rng.uniform<T>(draws, {.low = -3, .high = 5}), uniform_on(-3, 5)));
  EXPECT_TRUE(fits(rng.normal<T>(draws, {.loc = 1, .scale = 3}), normal_with(1, 3)));
  EXPECT_TRUE(fits(rng.exponential<T>(draws, {.scale = 4}), exponential_with(4)));
  EXPECT_TRUE(fits(rng.lognormal<T>(draws, {.mean = -1, .sigma = 0.75}),
                   [](double x) { return normal_with(-1, 0.75)(std::log(x)); }));
}

TEST(Distributions, OfRealsFit) {
  expect_real_distributions<float>();
  EXPECT_FALSE(fits(generator(1).normal(draws), normal_with(0, 1.04))) << "the test tells 4%";
  if (frugal()) return;
  expect_real_distributions<double>();
  expect_real_distributions<half>();
  expect_real_distributions<bfloat16>();
}

TEST(Distributions, OfComplexNumbersHaveIndependentParts) {
  const array<std::complex<double>> z = generator(1).normal<std::complex<double>>(draws);
  const std::vector<std::complex<double>> values = z.to_vector();
  std::vector<double> squares, angles;
  for (const auto value : values) {
    squares.push_back(std::norm(value));
    angles.push_back(std::arg(value));
  }
  EXPECT_TRUE(fits(squares, exponential_with(1)));
  EXPECT_TRUE(fits(angles, uniform_on(-M_PI, M_PI)));
  const auto w = generator(1).uniform<std::complex<float>>(draws);
  EXPECT_TRUE(fits((floor(real(w) * 10) + astype<double>(imag(w))) / 10, uniform_on(0, 1)));
}

TEST(Distributions, NormalTailsAreFilledAndUniformNeverReachesItsEnd) {
  generator rng(1);
  // 253 are expected, give or take 16.
  EXPECT_NEAR(count_nonzero(abs(rng.normal(4'000'000)) > 4).item(), 253, 70);
  // Between these a float has few values, so rounding often gives the upper one.
  EXPECT_EQ(std::ranges::max(rng.uniform(1000, {.low = 0x1p23, .high = 0x1p23 + 2}).to_vector()), 0x1p23 + 1);
}

TEST(Distributions, OfIntegersFitWithoutBias) {
  generator rng(1);
  EXPECT_TRUE(fits(rng.integers(draws, -3, 4), integers_from(-3, 7)));
  EXPECT_TRUE(
      fits(rng.integers<std::int8_t>(draws, -128, 127, {.endpoint = true}), integers_from(-128, 256)));
  EXPECT_TRUE(fits(reals_in(rng.integers(draws, INT64_MIN, INT64_MAX, {.endpoint = true})),
                   uniform_on(-0x1p63, 0x1p63)));
  EXPECT_TRUE(holds(rng.integers(2, 5, 6), {5, 5}));
  // With three quarters of a word's range, a remainder favours the low values and a product every third one.
  for (const std::uint64_t count : {3ULL << 30, 3ULL << 61, 3ULL << 62}) {
    const array<std::uint64_t> values = rng.integers<std::uint64_t>(draws, 0, count);
    EXPECT_TRUE(fits(reals_in(values), uniform_on(0, count))) << count;
    EXPECT_TRUE(fits(values % 3, integers_from(0, 3))) << count;
  }
  if (!frugal()) {
    EXPECT_TRUE(fits(rng.integers<std::uint32_t>(draws, 0, 3U << 30) % 3, integers_from(0, 3)));
  }
}

TEST(Distributions, PoissonAndBernoulliFit) {
  generator rng(1);
  for (const double mean : {0.01, 1.0, 9.99, 10.0, 47.5, 3000.0, 1e9, 1e12}) {
    EXPECT_TRUE(fits(rng.poisson(draws, mean), poisson_with(mean))) << mean;
  }
  for (const double chance : {0.0, 0.003, 0.5, 1.0}) {
    EXPECT_TRUE(fits(rng.bernoulli(draws, chance), weighted({1 - chance, chance}))) << chance;
  }
  const indices counts = rng.poisson({5, draws}, from_host({2.0f, 70.0f, 0.0f, -1.0f, NAN}, {5, 1}));
  EXPECT_TRUE(fits(counts(0), poisson_with(2)));
  EXPECT_TRUE(fits(counts(1), poisson_with(70)));
  EXPECT_TRUE(follows(counts(S(2, {})), {3, draws}, [](index_t i) { return i < draws ? 0 : -1; }));
  EXPECT_TRUE(holds(rng.bernoulli({2, 2}, from_host({0.0f, 1.0f})), {2, 2}, {0, 1, 0, 1}));
}

TEST(Choice, FollowsItsWeights) {
  generator rng(1);
  EXPECT_TRUE(fits(rng.choice(draws, 7), integers_from(0, 7)));
  const auto weights = from_host({0.0f, 5.0f, 0.0f, 1.0f, 2.0f, 0.0f});
  EXPECT_TRUE(fits(rng.choice(draws, 6, weights), weighted(reals_in(weights))));
  EXPECT_TRUE(holds(rng.choice(2, counting({3, 2}), from_host({0.0f, 0.0f, 4.0f})), {2, 2}, {4, 5, 4, 5}));
  EXPECT_TRUE(holds(rng.choice({0, 2}, counting(3)), {0, 2}, {}));
}

TEST(Choice, WithoutReplacementEveryOrderHasItsChance) {
  generator rng(1);
  const auto weights = from_host({1.0f, 2.0f, 3.0f, 0.0f});
  std::vector<double> plain, biased;
  for (int i = 0; i < 600; ++i) {
    const integers order = rng.permutation(3).to_vector(),
                   pair = rng.choice(2, 4, weights, {.replace = false}).to_vector();
    plain.push_back(order[0] * 3 + order[1]);
    biased.push_back(pair[0] * 4 + pair[1]);
  }
  EXPECT_TRUE(fits(plain, weighted({0, 1, 1, 1, 0, 1, 1, 1}), true, 12));
  EXPECT_TRUE(fits(biased, weighted({0, 2. / 5, 3. / 5, 0, 2. / 4, 0, 6. / 4, 0, 3. / 3, 6. / 3}), true, 12));
}

TEST(Choice, APermutationHoldsEachElementOnceInNoOrder) {
  generator rng(1);
  for (const index_t count : integers{0, 1, 2, 1025, draws}) {
    integers order = rng.permutation(count).to_vector();
    if (count == draws) {
      std::vector<double> gaps;
      for (index_t i = 1; i < count; ++i) gaps.push_back((order[i] - order[i - 1] + count) % count);
      EXPECT_TRUE(fits(gaps, uniform_on(0, count)));
    }
    std::ranges::sort(order);
    EXPECT_TRUE(follows(from_host(order), count, [](index_t i) { return i; }));
  }
  const array<float> rows = rng.permutation(counting({50, 2}));
  EXPECT_TRUE(follows(sort(rows, {.axis = 0}), {50, 2}, [](index_t i) { return i; }));
  EXPECT_TRUE(follows(diff(rows), {50, 1}, [](index_t) { return 1; }));
}

TEST(KernelDraws, FitAndContinueTheGenerator) {
  generator rng(1);
  const random::streams streams = rng.reserve(draws);
  EXPECT_EQ(rng.reserve(1).first, streams.first + draws);
  const auto out = empty<double>({10, draws});
  launch<draw_in_threads>(cover(draws), streams, out);
  EXPECT_TRUE(follows(out(0), draws, [&](index_t i) { return streams[i](); }));
  const distribution chances[] = {
      uniform_on(0, 0x1p32), uniform_on(0, 1),    uniform_on(0, 1),      normal_with(0, 1), normal_with(0, 1),
      exponential_with(1),   exponential_with(1), uniform_on(0, 0x3p62), poisson_with(3),   poisson_with(40)};
  for (int row = 0; row < 10; ++row) EXPECT_TRUE(fits(reals_in(out(row)), chances[row], row >= 8)) << row;
}

TEST(RandomFusion, AMonteCarloSumStoresNothing) {
  generator rng(1);
  constexpr index_t count = 4'000'000;
  const auto inside = [&] {
    const auto x = rng.uniform(count), y = rng.uniform(count);
    return count_nonzero(x * x + y * y < 1);
  };
  EXPECT_LT(peak_bytes_of([&] { EXPECT_TRUE(is_one_kernel(inside)); }), count / 10);
  EXPECT_NEAR(4.0 * inside().item() / count, M_PI, 0.004);
}

TEST(Shorthands, FitAndRepeatAfterSeeding) {
  // cuRAND makes normal numbers only in pairs.
  const auto some = [] {
    return any_operands{rand(draws + 1), randn({3, 33'333}), randn<double>(draws + 1), rand<half>(draws),
                        rand<std::uint8_t>(draws)};
  };
  const distribution chances[] = {uniform_on(0, 1), normal_with(0, 1), normal_with(0, 1), uniform_on(0, 1),
                                  integers_from(0, 256)};
  seed(7);
  const any_operands first = some(), next = some();
  seed(7);
  const any_operands again = some();
  for (std::size_t i = 0; i < first.size(); ++i) {
    EXPECT_TRUE(fits(first[i], chances[i])) << i;
    EXPECT_TRUE(identical(again[i], download(first[i]))) << i;
    EXPECT_FALSE(identical(next[i], download(first[i]))) << i;
  }
  EXPECT_TRUE(holds(randn({0, 3}), {0, 3}, {}));
  EXPECT_TRUE(std::isfinite(randn({}).item()));
  // cuRAND's own range includes 1, which so many floats would reach.
  EXPECT_LT(max(rand(on_gpu() ? 1 << 28 : 1000)).item(), 1);
}

CHILD_PROGRAM(print_unseeded_draws) { std::cout << rand(4); }

TEST(Shorthands, DifferBetweenRunsUntilSeeded) {
  const outcome first = run_child("print_unseeded_draws"), second = run_child("print_unseeded_draws");
  ASSERT_EQ(first.status + second.status, 0) << first.output;
  EXPECT_NE(first.output, second.output);
}

TEST(BadInput, Draws) {
  generator rng(1);
  EXPECT_REFUSED(shape_error, rng.uniform(-2), "-2");
  EXPECT_REFUSED(error, rng.uniform(1, {.low = 5, .high = 2}), "5", "2");
  EXPECT_REFUSED(error, rng.normal(1, {.scale = -2}), "-2");
  EXPECT_REFUSED(error, rng.exponential(1, {.scale = NAN}), "nan");
  EXPECT_REFUSED(error, rng.integers(1, 5, 5), "5");
  EXPECT_REFUSED(error, rng.integers<std::uint8_t>(1, 0, 257), "257");
  EXPECT_REFUSED(error, rng.integers<std::uint8_t>(1, -2, 5), "-2");
  EXPECT_REFUSED(error, rng.poisson(1, -2), "-2");
  EXPECT_REFUSED(error, rng.bernoulli(1, 1.5), "1.5");
  EXPECT_REFUSED(shape_error, rng.bernoulli(3, counting(4)), "(3,)", "(4,)");
  EXPECT_REFUSED(error, rng.choice(1, 0), "0");
  EXPECT_REFUSED(error, rng.choice(7, 5, {.replace = false}), "7", "5");
  EXPECT_REFUSED(shape_error, rng.choice(1, 3, counting(4)), "3", "(4,)");
  for (const float bad : {-1.0f, 0.0f, NAN})
    EXPECT_REFUSED(error, rng.choice(1, 2, from_host({0.0f, bad})), "weights");
  EXPECT_REFUSED(error, rng.choice(2, 2, counting(2), {.replace = false}), "positive weight");
  EXPECT_REFUSED(error, rng.reserve(-2), "-2");
}

}  // namespace
}  // namespace cupric::test
