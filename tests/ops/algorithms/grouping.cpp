// Distinct values, and counts and totals by index, bin or key.
#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

class Grouping : public for_each_type {};
FOR_EACH_TYPE(Grouping);

TEST_P(Grouping, SetsMatchTheStandardLibrary) {
  sampler sample;
  for (const shape& extents :
       frugal() ? std::vector<shape>{20'001} : std::vector<shape>{0, 1, {33, 7}, 20'001}) {
    const host_array x = sample.varied(type, extents);
    host_array values{type, {}, {}};
    integers firsts, counts, inverse(x.values.size());
    for (const index_t i : integers_in(stable_order({type, x.values.size(), x.values}, 0))) {
      if (firsts.empty() || x.values[i] != values.values.back()) {
        values.values.push_back(x.values[i]);
        firsts.push_back(i);
        counts.push_back(0);
      }
      ++counts.back();
      inverse[i] = std::ssize(counts) - 1;
    }
    values.shape = counts.size();
    const any_operand ours = placed(x, extents.size() == 2 ? placement::transposed : placement::dense);
    indices got_firsts, got_inverse, got_counts;
    ASSERT_TRUE(same(download({detail::distinct_values(ours, &got_firsts, &got_inverse, &got_counts), type}),
                     values));
    ASSERT_TRUE(identical(got_firsts, index_array(firsts)));
    ASSERT_TRUE(identical(got_counts, index_array(counts)));
    ASSERT_TRUE(holds(got_inverse, extents, index_array(inverse).values));
    ASSERT_TRUE(same(download({detail::distinct_values(ours, nullptr, nullptr, nullptr), type}), values));

    for (const std::size_t size : {0, 3, 100}) {
      if (size > x.values.size() || (frugal() && size != 100)) continue;
      const host_array set{type, size, {x.values.end() - size, x.values.end()}};
      host_array found{dtype::boolean, extents, {}};
      for (const number value : x.values)
        found.values.emplace_back(std::ranges::count(set.values, value) > 0);
      ASSERT_TRUE(identical({detail::membership(ours, upload(set), false), dtype::boolean}, found)) << size;
    }
  }
}

TEST_P(Grouping, AddAtMatchesALoop) {
  sampler sample;
  // Few bins are summed in shared memory, and many are not.
  for (const index_t bins :
       frugal() ? integers{33, 20'001} : integers{1, 2, 33, 1024, 2049, 4095, 4096, 4097, 20'001}) {
    // No total of bfloat16 may pass 256, or the order would matter.
    const index_t count = is_short_float(type) ? std::min<index_t>(8 * bins, 30'000) : 30'000;
    host_array totals = sample.small(type, bins);
    const host_array places = sample.between(dtype::int32, count, -bins, bins - 1),
                     values = sample.small(type, count);
    const any_operand ours = placed(totals, bins % 4 == 0 ? placement::stepped : placement::shifted);
    detail::add_selected({detail::selection_of(ours, {{slice(), upload(places)}}), type}, upload(values));
    for (index_t i = 0; const index_t place : integers_in(places)) {
      number& total = totals.values[(place + bins) % bins];
      total = reference(operation::add, type, total, values.values[i++]);
    }
    ASSERT_TRUE(same(download(ours), totals)) << bins;
  }
}

TEST(Sets, GiveWhatIsAskedFor) {
  const auto x = from_host({2.0f, NAN, -0.0f, 2.0f, NAN, 0.0f}, {2, 3});
  EXPECT_TRUE(holds(unique_values(x), {0, 2, NAN, NAN}));
  EXPECT_TRUE(holds(unique_counts(x).counts, {2, 2, 1, 1}));
  EXPECT_TRUE(holds(unique_inverse(x).inverse_indices, {2, 3}, {1, 2, 0, 1, 3, 0}));
  EXPECT_TRUE(holds(unique_all(x).indices, {2, 0, 1, 4}));
  EXPECT_TRUE(holds(isin(from_host({0, 1, 2}), x * 0.75f, {.invert = true}), {0, 1, 1}));
}

TEST(Sets, CompareSignedWithUnsignedExactly) {
  const auto x = from_host<index_t>({-1, INT64_MAX, INT64_MAX - 1});
  EXPECT_TRUE(holds(isin(x, from_host<std::uint64_t>({UINT64_MAX, INT64_MAX})), {0, 1, 0}));
}

TEST(AddAt, TakesRowsSeveralAxesAndMasks) {
  const auto x = zeros({2, 3});
  add_at(x, from_host({1, 1, 0}), counting(3));
  add_at(x(from_host({0, 0, 1}), from_host({0, 0, 2})), 10);
  add_at(x[x == 2], 100);
  EXPECT_TRUE(holds(x, {2, 3}, {20, 1, 102, 0, 102, 14}));
}

TEST(AddAt, ReadsItsValuesAndIndicesFirst) {
  const indices x = arange<index_t>(50'000);
  add_at(x, flip(x), x);
  EXPECT_TRUE(follows(x, 50'000, [](index_t) { return 49'999; }));
}

TEST(Bincount, MatchesALoop) {
  sampler sample;
  for (const index_t bins : frugal() ? integers{100} : integers{1, 100, 4095, 4096, 4097, 70'000}) {
    const integers values = integers_in(sample.between(dtype::int64, 100'001, 0, bins - 1));
    const std::vector<float> weights = random_numbers<float>(values.size(), 9);
    std::vector<double> counts(std::ranges::max(values) + 1), totals(bins + 2);
    for (std::size_t i = 0; i < values.size(); ++i) {
      counts[values[i]] += 1;
      totals[values[i]] += weights[i];
    }
    EXPECT_TRUE(follows(bincount(from_host(values)), counts.size(), [&](index_t i) { return counts[i]; }));
    EXPECT_TRUE(follows(bincount(from_host(values), from_host(weights), {.minlength = bins + 2}), bins + 2,
                        [&](index_t i) { return totals[i]; }));
  }
  EXPECT_TRUE(holds(bincount(indices()), {}));
  EXPECT_TRUE(holds(bincount(indices(), {.minlength = 2}), {0, 0}));
}

TEST(Histogram, EachElementLiesBetweenTheEdgesOfItsBin) {
  for (const int bins : frugal() ? std::vector{49} : std::vector{1, 10, 49, 4096, 4097, 30'000}) {
    // The edges and their neighbours are what rounding puts in the wrong bin.
    const histogram_options options{.bins = bins, .range = {{-0.3, 1.1}}};
    const std::vector<double> edges = histogram(zeros<double>(0), options).edges.to_vector();
    ASSERT_EQ(std::ssize(edges), bins + 1);
    EXPECT_EQ(edges.front(), -0.3);
    EXPECT_EQ(edges.back(), 1.1);
    std::vector<double> values{NAN, INFINITY, -INFINITY, 1e300};
    for (const double edge : edges)
      values.insert(values.end(), {std::nextafter(edge, -9), edge, edge, std::nextafter(edge, 9)});
    const auto want = [&](index_t bin) { return bin == bins - 1 ? 6 : 4; };
    EXPECT_TRUE(follows(histogram(from_host(values), options).counts, bins, want));
    EXPECT_TRUE(follows(histogram(from_host(values), from_host(edges)).counts, bins, want));
  }
}

TEST(Histogram, AgreesWithNumpy) {
  numpy_comparison numpy;
  const array<double> x = sin(counting<double>({50, 40})) * 7, weights = counting<double>({50, 40});
  const auto uneven = from_host({-5.0, -1.0, -1.0, 0.5, 6.0});
  numpy.let("x", x);
  numpy.let("w", weights);
  numpy.let("uneven", uneven);
  const auto expect = [&](const std::string& arguments, const auto& result) {
    numpy.expect("np.histogram(" + arguments + ")[0]", result.counts);
    numpy.expect("np.histogram(" + arguments + ")[1]", result.edges, 1e-12);
  };
  expect("x", histogram(x));
  expect("x * 0 + 3, 4", histogram(eval(x * 0 + 3), {.bins = 4}));
  expect("x[:0], 4", histogram(x(S(0)), {.bins = 4}));
  expect("x, uneven, weights=w", histogram(x, uneven, weights));
  if (!frugal()) {
    expect("x.T, 5, (0, 9), weights=w.T",
           histogram(transpose(x), {.bins = 5, .range = {{0, 9}}}, transpose(weights)));
    expect("x.astype('i1'), 6", histogram(astype<std::int8_t>(x), {.bins = 6}));
  }
  EXPECT_TRUE(numpy.agrees());
}

TEST(ReduceByKey, MatchesALoop) {
  sampler sample;
  const auto left_wins = CUPRIC_FN((float a, float) { return a; });
  for (const index_t size : sizes_for(dtype::int32)) {
    const index_t typical_run = integers{1, 3, 300, 10'000}[sample.below(4)];
    const std::vector<float> values = random_numbers<float>(size, 99);
    std::vector<int> keys;
    line run_keys, sums, firsts;
    for (const float value : values) {
      const bool starts = keys.empty() || sample.below(typical_run) == 0;
      keys.push_back(starts ? static_cast<int>(sums.size() % 3) : keys.back());
      if (starts) {
        run_keys.emplace_back(keys.back());
        firsts.emplace_back(value);
        sums.emplace_back();
      }
      sums.back() += value;
    }
    const auto summed = reduce_by_key(from_host(keys), from_host(values));
    ASSERT_TRUE(holds(summed.keys, run_keys)) << size;
    ASSERT_TRUE(holds(summed.values, sums)) << size;
    ASSERT_TRUE(holds(reduce_by_key(left_wins, from_host(keys), from_host(values)).values, firsts)) << size;
  }
}

TEST(ReduceByKey, SumsRowsAndKeepsRunsApart) {
  const auto keys = from_host({7, 7, 2, 7});
  EXPECT_TRUE(holds(reduce_by_key(keys, counting<std::int8_t>({4, 2}) + 100).values, {3, 2},
                    {202, 204, 104, 105, 106, 107}));
  // A difference of running totals would lose the last two.
  EXPECT_TRUE(
      holds(reduce_by_key(keys, from_host({1e30f, INFINITY, 1.0f, 0.25f})).values, {INFINITY, 1, 0.25}));
}

TEST(BadInput, Grouping) {
  EXPECT_REFUSED(error, histogram(ones(3), {.bins = 100, .range = {{1, 1 + 0x1p-52}}}), "distinct bins");
  const auto x = counting(3);
  const auto keys = counting<index_t>(3);
  EXPECT_REFUSED(error, (bincount(keys - 4).size(), synchronize()), "-4");
  EXPECT_REFUSED(shape_error, bincount(counting<int>({2, 3})), "(2, 3)");
  EXPECT_REFUSED(shape_error, bincount(keys, counting(4)), "(3,)", "(4,)");
  EXPECT_REFUSED(error, bincount(keys, {.minlength = -5}), "-5");
  EXPECT_REFUSED(error, bincount(from_host({INT64_MAX})), "922337203685477580");
  EXPECT_REFUSED(error, histogram(x, {.bins = 0}), "0");
  EXPECT_REFUSED(error, histogram(x, {.range = {{5, 2}}}), "5", "2");
  EXPECT_REFUSED(error, histogram(from_host({1.0f, INFINITY})), "inf");
  EXPECT_REFUSED(error, histogram(x, flip(x)), "edges");
  EXPECT_REFUSED(shape_error, histogram(x, x, counting(4)), "(3,)", "(4,)");
  EXPECT_REFUSED(shape_error, reduce_by_key(keys, counting(4)), "3", "(4,)");
  EXPECT_REFUSED(shape_error, reduce_by_key(counting({2, 3}), counting({2, 3})), "(2, 3)");
}

}  // namespace
}  // namespace cupric::test
