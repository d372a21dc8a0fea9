// Graphs in which values are shared, held, sliced and written back, against the same steps computed one by
// one.
#include <functional>
#include <optional>
#include <random>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

using lazy = expr<std::int64_t>;
using eager = array<std::int64_t>;

class random_program {
 public:
  /// The data can change while the statements stay the same.
  random_program(int seed, int data_seed) : random_(seed), side_(std::array{2, 3, 4, 17, 70}[below(5)]) {
    std::mt19937 data(data_seed);
    for (eager& input : inputs_) {
      shape extents;
      for (int rank = below(side_ > 20 ? 3 : 4); rank > 0; --rank)
        extents.push_back(below(6) > 0 ? side_ : 1);
      std::vector<std::int64_t> values(count_of(extents));
      for (auto& value : values) value = static_cast<std::int64_t>(data() % 9) - 4;
      input = from_host(values, extents);
      values_.push_back({lazy(input), cu::copy(input)});
    }
    scalar_ = 1 + static_cast<int>(data() % 5);
  }

  void run() {
    for (int steps = 2 + below(12); steps > 0; --steps) grow();
    const value first = any_value(), second = any_value();
    for (std::size_t index = inputs_.size(); index < values_.size(); ++index) {
      if (below(3) > 0) values_[index].deferred.reset();
    }
    const eager& target = inputs_[below(3)];
    if (first.computed.shape() == target.shape()) {
      target.assign(*first.deferred);
      EXPECT_EQ(target.to_vector(), first.computed.to_vector());
    } else {
      const auto [a, b] = cu::eval(*first.deferred, *second.deferred);
      EXPECT_EQ(a.to_vector(), first.computed.to_vector());
      EXPECT_EQ(b.to_vector(), second.computed.to_vector());
    }
    for (const value& held : values_) {
      if (!held.deferred) continue;
      EXPECT_EQ(held.deferred->to_vector(), held.computed.to_vector());
    }
  }

 private:
  struct value {
    std::optional<lazy> deferred;
    eager computed;
  };

  int below(std::size_t count) { return static_cast<int>(random_() % count); }
  value any_value() { return values_[values_.size() - 1 - below(below(2) == 0 ? 3 : values_.size())]; }

  void grow() {
    const value a = any_value(), b = any_value();
    axes chosen;
    for (int axis = 0; axis < a.computed.ndim(); ++axis) {
      if (below(2) == 0) chosen.push_back(axis);
    }
    const int choice = below(10), position = below(side_);
    const bool keepdims = below(2) == 0;
    const auto step = [&](const lazy& x, const lazy& y) -> lazy {
      switch (choice) {
        case 0: return x + y;
        case 1: return floor_divide(x * scalar_, y);
        case 2:
        case 3: return cu::sum(x, {.axis = chosen, .keepdims = keepdims});
        case 4: return x - cu::max(x, {.axis = chosen, .keepdims = true});
        case 5: return cu::argmax(x, {.axis = chosen, .keepdims = keepdims});
        case 6: return keepdims ? cu::transpose(x) : cu::flip(x, {.axis = chosen});
        case 7: return keepdims ? cu::reshape(x, -1) : cu::reshape(x, {side_, -1});
        case 8: return x(ellipsis, position);
        default: return x * y - scalar_;
      }
    };
    try {
      const lazy deferred = step(*a.deferred, *b.deferred);
      if (deferred.size() > 30'000) return;
      // On the CPU, so that a GPU is compared with other code than its own.
      values_.push_back({deferred, eager(step(a.computed.to(device::cpu()), b.computed.to(device::cpu())))});
    } catch (const shape_error&) {
    } catch (const index_error&) {
    }
  }

  std::mt19937 random_;
  int side_, scalar_ = 1;
  std::array<eager, 3> inputs_;
  std::vector<value> values_;
};

class Programs : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Random, Programs, testing::Range(0, 4));

TEST_P(Programs, FusedStepsMatchSingleOnesAndSoDoRepeats) {
  for (int index = 0; index < case_count(5) && !HasFailure(); ++index) {
    const int seed = 4 * index + GetParam();
    SCOPED_TRACE("seed " + std::to_string(seed));
    for (const int data_seed : {1, 2}) random_program(seed, data_seed).run();
  }
}

TEST(Planning, ARepeatedStatementFollowsItsAliasesAndScalars) {
  const auto a = counting(3), b = cu::eval(a + 10);
  const auto statement = [](const array<float>& x, const array<float>& y, int k) {
    return cu::eval(x * k - y);
  };
  EXPECT_TRUE(holds(statement(a, a, 2), {0, 1, 2}));
  EXPECT_TRUE(holds(statement(a, b, 2), {-10, -9, -8}));
  EXPECT_TRUE(holds(statement(b, a, 3), {30, 32, 34}));
  const auto ring = counting(4);
  ring(S(1, 4)) = a;
  ring(S(1, 4)) = ring(S(0, 3));
  EXPECT_TRUE(holds(ring, {0, 0, 0, 1}));
}

TEST(Planning, AStatementServesOtherOffsetsAndSizes) {
  constexpr int size = 12;
  std::mt19937 numbers(1);
  const auto below = [&](int end) { return static_cast<int>(numbers() % end); };
  const auto a = counting<unsigned>({size, size});
  std::vector<unsigned> wanted = a.to_vector();
  for (int turn = 0; turn < 400; ++turn) {
    const int rows = 1 + below(6), columns = 1 + below(6), step = 1 + below(2);
    std::array<int, 3> top{}, left{};
    for (int each = 0; each < 3; ++each) top[each] = below(3), left[each] = below(2);
    const auto part = [&](int each) {
      return a(S(top[each], top[each] + rows), S(left[each], left[each] + step * columns - step + 1, step));
    };
    part(0) = part(1) * 3U + sum<unsigned>(part(2), {.axis = 1, .keepdims = true});
    const auto at = [&](int each, int i, int j) { return (top[each] + i) * size + left[each] + step * j; };
    const std::vector<unsigned> before = wanted;
    for (int i = 0; i < rows; ++i) {
      unsigned total = 0;
      for (int j = 0; j < columns; ++j) total += before[at(2, i, j)];
      for (int j = 0; j < columns; ++j) wanted[at(0, i, j)] = before[at(1, i, j)] * 3 + total;
    }
    ASSERT_EQ(a.to_vector(), wanted) << turn;
  }
}

TEST(Planning, AMaskedWriteServesOverlappingAndSeparateSlices) {
  const auto mask = from_host({2.F, 0.F, 2.F, 0.F});
  for (const int source : {8, 8, 8, 1, 8, 1, 1, 1, 8}) {
    const auto x = counting(12);
    x(S(4)) = where(mask * 2.F > 3.F, x(S(source, source + 4)) * 100.F, x(S(4)));
    EXPECT_TRUE(holds(x(S(4)), {source * 100.0, 1, source * 100.0 + 200, 3}));
  }
  for (const int row : {3, 3, 3, 0}) {
    const auto x = counting({4, 4});
    const int other = row == 0 ? 1 : row;
    x(S(row, row + 1)) = where(mask > 0, flip(x(row)), x(other));
    EXPECT_TRUE(holds(x(row), {4.0 * row + 3, 4.0 * other + 1, 4.0 * row + 1, 4.0 * other + 3}));
  }
}

TEST(Planning, ASmallOperandThatAWriteOverlapsIsCopiedInsteadOfTheResult) {
  constexpr int side = 400;
  const auto a = counting({side, side});
  const std::int64_t before = memory_pool().statistics().bytes_used;
  for (const int k : {0, 7, 7, 7, 399, 7}) {
    a.copy_from(counting({side, side}).to_vector());
    memory_pool().reset_peak();
    EXPECT_EQ(steps_of([&] { a(S()) = a + a(S(), k, newaxis) + 2 * a(k); }), 3);
    EXPECT_LT(memory_pool().statistics().peak_bytes_used - before, 4 * side * side / 10);
    EXPECT_TRUE(follows(a, {side, side},
                        [&](auto at) { return at + at / side * side + k + 2 * (k * side + at % side); }));
  }
  const auto v = counting(5);
  v /= v(2);
  EXPECT_TRUE(holds(v, {0, 0.5, 1, 1.5, 2}));
}

TEST(Planning, AColumnDoesNotOverlapTheColumnsBesideIt) {
  const auto a = ones({5, 5});
  const S later(1, {});
  EXPECT_EQ(steps_of([&] { a(later, later) -= a(later, 0, newaxis) * a(0, later); }), 1);
  EXPECT_TRUE(follows(a, {5, 5}, [](auto at) { return at < 5 || at % 5 == 0; }));
}

TEST(Planning, AReductionMayLeaveTheStepThatMadeRoomForIt) {
  const auto x = cu::ones({64, 32}), totals = cu::ones(32);
  const auto shares = [&] {
    const auto s = cu::sum(x, {.axis = 0});
    return 64 * x / (s + 64) + cu::sum(s * s);
  };
  EXPECT_TRUE(follows(cu::eval(shares()), {64, 32}, [](auto) { return 131072.5; }));
  cu::assign(std::tie(totals, x), totals + 1, shares());
  EXPECT_TRUE(follows(totals, 32, [](auto) { return 2; }));
}

TEST(Planning, ASliceOfACostlyExpressionComputesOnlyTheSlice) {
  const auto p = cu::zeros(100'000);
  const auto kernel = exp(-p(S(), newaxis) * p);
  EXPECT_EQ(cu::explain(cu::ones({3, 100'000}) * kernel(0)).temporary_bytes, 0);
  EXPECT_EQ(cu::sum(kernel(0) + kernel(1) + kernel(2) + kernel(3) + kernel(4)).item(), 500'000);
}

TEST(Planning, AStencilOfStencilsStoresOnlyWhatIsCostlyToRepeat) {
  const auto diffused = [](const auto& u, const auto& finish) {
    const slice lo({}, -2), mid(1, -1), hi(2, {}), before({}, -1), after(1, {});
    const auto curve = finish(4 * u(mid, mid) - (u(lo, mid) + u(hi, mid) + u(mid, lo) + u(mid, hi)));
    const auto down = finish(maximum(curve(after, mid) - curve(before, mid), 0));
    const auto across = finish(maximum(curve(mid, after) - curve(mid, before), 0));
    return down(after) - down(before) + across(slice(), after) - across(slice(), before);
  };
  const array<double> u = reshape(arange<double>(40 * 50), {40, 50}) * 0.37, v = u * u * u;
  const auto fused = diffused(v, std::identity());
  EXPECT_EQ(explain(fused).temporary_bytes, 0);
  EXPECT_TRUE(array_equal(fused, diffused(v, [](const auto& x) { return eval(x); })));
  // Floats are cheaper to store.
  const array<float> single = astype<float>(v);
  EXPECT_EQ(explain(diffused(single, std::identity())).temporary_bytes, 38 * 48 * 4);
}

TEST(Planning, AReaderOfABroadcastViewKeepsOneCopyOfEachElement) {
  const auto p = counting(1'000'000);
  const auto wide = cu::broadcast_to(p, {1'000'000, 1'000'000}) + 1;
  p += 1;
  EXPECT_EQ(wide(7, 5).item(), 6);
}

TEST(OutOfMemory, WritesNoneOfSeveralDestinations) {
  const auto a = counting(3), b = cu::zeros({});
  const auto p = cu::ones(1 << 22);
  const auto flat = [&] { return cu::sum(cu::reshape(p(S(), newaxis) * p, -1)); };
  EXPECT_REFUSED(out_of_memory, cu::assign(std::tie(a, b), a + 1, flat()), "TiB");
  EXPECT_REFUSED(out_of_memory, cu::assign(std::tie(b, a), flat(), a + 1), "TiB");
  EXPECT_TRUE(holds(a, {0, 1, 2}));
}

template <class T>
concept lists_mixed_types = requires(T x) {
  from_host({x, 0, 1});
};
static_assert(lists_mixed_types<int> && !lists_mixed_types<float>);

TEST(Readers, OfOtherRowsAreSettledInTimeSoThatWritesCheckFew) {
  constexpr int rows = 2000;
  const auto a = zeros({rows, 3});
  std::vector<expr<float>> sums;
  for (int row = 0; row < rows; ++row) a(row) = row, sums.push_back(sum(a(row)));
  EXPECT_EQ(steps_of([&] { sums[0].to_vector(); }), 0);
  EXPECT_EQ(steps_of([&] { sums[rows - 1].to_vector(); }), 1);
  for (const int row : {0, 1, rows / 2, rows - 1}) EXPECT_EQ(sums[row].item(), 3 * row);
}

}  // namespace
}  // namespace cupric::test
