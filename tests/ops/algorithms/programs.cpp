// The algorithms together: mixed at random, replayed from a graph, and on several threads at once.
#include <future>

#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

using value = expr<int>;

/// Scans, gathers, reductions, views, draws and writes at random, of integers so that any plan is exact.
class program {
 public:
  program(int seed, bool stepwise) : sample_(seed), rng_(seed), stepwise_(stepwise) {
    const shape shapes[] = {{3, 5}, {8, 8}, {37, 64}, {2, 4100}, {1030, 4}, {1, 9000}};
    const shape extents = shapes[sample_.below(6)];
    for (int i = 0; i < 2; ++i) {
      arrays_.push_back(from_host(random_numbers<int>(count_of(extents), 9, seed + i), extents));
      keep(arrays_.back());
    }
  }

  /// What it leaves: the last value, one earlier value, and the arrays.
  std::vector<std::vector<int>> run(int steps) {
    while (steps-- > 0) sample_.below(6) == 0 ? write() : keep(next());
    // The others are dropped first, so that they do not count as live.
    const value last = values_.back(), earlier = any_value();
    values_.clear();
    const auto [first, second] = eval(last, earlier);
    return {first.to_vector(), second.to_vector(), arrays_[0].to_vector(), arrays_[1].to_vector()};
  }

  std::string story() const { return story_; }

 private:
  void keep(const value& x) { values_.push_back(stepwise_ ? value(copy(x)) : x); }

  /// Packed at once, if it goes step by step.
  value chosen(const value& x) const { return stepwise_ ? value(copy(x)) : x; }

  value any_value() {
    return values_[sample_.below(2) == 0 ? values_.size() - 1 : sample_.below(std::ssize(values_))];
  }

  int choose(const char* what, int count) {
    const int choice = static_cast<int>(sample_.below(count));
    story_ += ' ' + (what + std::to_string(choice));
    return choice;
  }

  /// Every value has the arrays' shape.
  value next() {
    const value x = any_value(), y = any_value();
    const int axis = choose("axis", 2), length = static_cast<int>(x.shape()[axis]);
    const auto part = [&](const value& whole, S range) {
      return axis == 0 ? whole(range) : whole(S(), range);
    };
    switch (choose("value", 22)) {
      case 0: return x * 3 + y;
      case 1: return cumulative_sum<int>(x, {.axis = axis});
      case 2: return cumulative_max(x - y, {.axis = axis, .exclusive = true, .initial = 2}) + y;
      case 3: return reshape(cumulative_sum<int>(reshape(x, -1)), x.shape());
      case 4: return x - sum<int>(y, {.axis = axis, .keepdims = true});
      case 5: return x + cumulative_sum<int>(max(y, {.axis = 1 - axis, .keepdims = true}), {.axis = axis});
      case 6: return roll(x, 3, {.axis = axis});
      case 7: return part(concat({x, y}, {.axis = axis}), S(1, length + 1));
      case 8: return pad(x, 2, {.mode = pad_mode::reflect})(S(1, -3), S(4, {}));
      case 9: return take_along_axis(x, y % length, {.axis = axis});
      case 10: return reshape(x, -1)[y % x.size()];
      case 11: return take(x, max(y, {.axis = 1 - axis}) % length, {.axis = axis});
      case 12: return flip(x, {.axis = axis});
      case 13: return reshape(transpose(x), x.shape());
      case 14: return astype<int>(searchsorted(sort(x(0)), y));
      case 15: return x + sum<int>(y[(x & 1) == 0]);
      case 16: return x + max(y[y >= max(y)]) - sum<int>(x[x > y] * y[x > y]);
      case 17: return x * arange(static_cast<int>(x.shape()[1])) + eye<int>(x.shape()[0], x.shape()[1]);
      case 18: return roll(x - y, {1, -2}, {.axis = {0, 1}});
      case 19: return sum<int>(stack({roll(x, 1), x, y, roll(y, -1, {.axis = axis}), x + y}), {.axis = 0});
      case 20: return part(concat({x * 2, roll(y, 1, {.axis = axis})}, {.axis = axis}), S(1, {}, 2));
      default: return x ^ rng_.integers<int>(x.shape(), 0, 100);
    }
  }

  void write() {
    const value x = any_value(), y = any_value();
    const array<int> target = arrays_[choose("array", 2)], flat = reshape(target, -1);
    switch (choose("write", 10)) {
      case 0: target.assign(x); break;
      case 1: target[(y & 1) == 0] += 5; break;
      case 2: target[(y & 1) == 0] = x[(y & 1) == 0]; break;
      case 3: flat[y % y.size()] = x; break;
      case 4: add_at(flat, y % y.size(), x); break;
      case 5: target[target < y] = chosen(target[target < y]) * 2 - chosen(x[target < y]); break;
      case 6: target(S(), y(0) % 2 == 0) += chosen(x(S(), y(0) % 2 == 0)); break;
      case 7: target[x % 3 == 1] = chosen(flat[chosen(x[x % 3 == 1]) % x.size()]); break;
      case 8: target.assign(concat({x(S(1, {})) + 1, y(S(0, 1))})); break;
      default: target[y(S(), 0) % y.shape()[0]] = x; break;
    }
    keep(target);
  }

  sampler sample_;
  random::generator rng_;
  bool stepwise_;
  std::vector<array<int>> arrays_;
  std::vector<value> values_;
  std::string story_;
};

class MixedPrograms : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, MixedPrograms, testing::Range(0, 8));

TEST_P(MixedPrograms, GiveWhatSingleStepsGive) {
  SKIP_UNLESS(!frugal(), "needs CUPRIC_TEST_EFFORT above 1");
  for (int index = 0; index < case_count(compiles_for_gpu() ? 4 : 25); ++index) {
    const int seed = 8 * index + GetParam(), steps = 3 + index % 6;
    program planned(seed, false);
    const auto got = planned.run(steps);
    const device_scope on(device::cpu());
    ASSERT_TRUE(got == program(seed, true).run(steps)) << "seed " << seed << ':' << planned.story();
  }
}

TEST(Replay, GivesEachLaunchItsOwnAnswer) {
  sampler sample;
  const auto x = empty(20'001), totals = empty(20'001), sorted = empty(20'001), placed = zeros(20'001);
  const graph step = capture([&] {
    totals.assign(cumulative_sum(x));
    sorted.assign(sort(x));
    placed[argsort(x)] = sorted;
  });
  for (int launch = 0; launch < 3; ++launch) {
    const host_array values = sample.small(dtype::float32, x.shape());
    const integers whole = integers_in(values);
    x.copy_from(std::vector<float>(whole.begin(), whole.end()));
    step.launch();
    EXPECT_TRUE(same(download(totals), running_totals(operation::add, values, 0)));
    EXPECT_TRUE(identical(sorted, taken_along(values, stable_order(values, 0), 0)));
    EXPECT_TRUE(identical(placed, values));
  }
  EXPECT_REFUSED(error, capture([&] { eval(x[x > 0]); }), "mask", "capture");
  EXPECT_REFUSED(error, capture([&] { eval(unique_values(x)); }), "capture");
}

TEST(Threads, ScanFilterAndSortAtOnce) {
  const index_t size = on_gpu() ? 3'000'001 : 20'001;
  const auto work = [&](int seed) {
    const auto x = from_host(random_numbers<float>(size, 1, seed));
    const auto ones = static_cast<index_t>(sum(x).item());
    for (int round = 0; round < 5; ++round) {
      const array<float> totals = cumulative_sum(sort(x));
      EXPECT_EQ(totals[totals > 0].size(), ones);
      EXPECT_EQ(totals(-1).item(), ones);
    }
  };
  std::vector<std::future<void>> threads(4);
  for (int i = 0; i < 4; ++i) threads[i] = std::async(std::launch::async, work, i);
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace
}  // namespace cupric::test
