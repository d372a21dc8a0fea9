// Rolls, pads and joins: their kernels, and their values in every kind of kernel.
#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

using value = expr<int>;

/// The same as `pad` or `roll` along one axis, by a gather.
value reindexed(const value& x, int axis, index_t extent, const std::function<index_t(index_t)>& source) {
  std::vector<index_t> positions(extent);
  for (index_t i = 0; i < extent; ++i) positions[i] = source(i);
  return copy(take(x, from_host(positions), {.axis = axis}));
}

value rolled_by_gather(const value& x, index_t shift, int axis) {
  const index_t n = x.shape()[axis];
  return reindexed(x, axis, n, [&](index_t i) { return ((i - shift) % n + n) % n; });
}

value padded_by_gather(const value& x, index_t before, index_t after, int axis, pad_mode mode) {
  const index_t n = x.shape()[axis];
  value extended = reindexed(x, axis, before + n + after, [&](index_t i) {
    for (i -= before; i < 0 || i >= n;) {
      if (mode == pad_mode::wrap) {
        i += i < 0 ? n : -n;
      } else if (n > 1 && (mode == pad_mode::reflect || mode == pad_mode::symmetric)) {
        const index_t repeats = mode == pad_mode::symmetric;
        i = i < 0 ? -i - repeats : 2 * (n - 1) + repeats - i;
      } else {
        i = std::clamp<index_t>(i, 0, n - 1);
      }
    }
    return i;
  });
  if (mode != pad_mode::constant) return extended;
  array<int> filled = copy(extended);
  const array<int> lines = moveaxis(filled, axis, 0);
  lines(S(0, before)) = 7;
  lines(S(before + n, {})) = 7;
  return filled;
}

/// By writing each part into its place.
value joined_by_writes(const std::vector<value>& parts, int axis, bool stacks) {
  std::vector<value> pieces;
  index_t total = 0;
  for (const value& part : parts)
    total += pieces.emplace_back(stacks ? expand_dims(part, {.axis = axis}) : part).shape()[axis];
  shape extents = pieces[0].shape();
  extents[axis] = total;
  array<int> whole = empty<int>(extents);
  for (index_t first = 0; const value& piece : pieces) {
    const index_t end = first + piece.shape()[axis];
    moveaxis(whole, axis, 0)(S(std::exchange(first, end), end)) = moveaxis(piece, axis, 0);
  }
  return whole;
}

/// Shifts and joins at random among other operations. The plain twin stores each step, and shifts nothing.
class shifting_program {
 public:
  shifting_program(int seed, bool is_plain) : sample_(seed), is_plain_(is_plain) {}

  std::vector<int> run(int steps) {
    const shape shapes[] = {{5},       {2100},   {3, 4},    {1, 6},    {40, 33},
                            {2, 1500}, {700, 3}, {4, 3, 5}, {50, 2, 3}};
    const shape extents = shapes[choose("shape", 9)];
    std::optional<value> x(counting<int>(extents));
    while (steps-- > 0 && x->size() < 20'000) {
      const value next = step(*x);
      x.emplace(is_plain_ ? value(copy(next)) : next);
    }
    if (choose("write", 2) == 0) return x->to_vector();
    const array<int> out = flip(empty<int>(x->shape()));
    out.assign(std::move(*x));
    return out.to_vector();
  }

  std::string story() const { return story_; }

 private:
  int choose(const char* what, index_t count) {
    const int choice = static_cast<int>(sample_.below(count));
    story_ += ' ' + (what + std::to_string(choice));
    return choice;
  }

  value any_roll(const value& x) {
    const int axis = choose("axis", x.ndim()), shift = choose("shift", 9) - 4;
    return is_plain_ ? rolled_by_gather(x, shift, axis) : roll(x, shift, {.axis = axis});
  }

  value any_pad(const value& x) {
    const auto mode = static_cast<pad_mode>(choose("mode", 5));
    std::vector<pad_width> widths;
    value plain = x;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      const int before = choose("before", 4) / (1 + axis % 2), after = choose("after", 3);
      widths.push_back({before, after});
      if (is_plain_) plain = padded_by_gather(plain, before, after, axis, mode);
    }
    return is_plain_ ? plain : pad(x, widths, {.mode = mode, .constant_value = 7});
  }

  value any_join(const value& x, int axis) {
    const bool stacks = x.ndim() < 4 && choose("stacks", 2) == 0;
    const int kinds = choose("kinds", 4), place = stacks ? choose("place", x.ndim() + 1) : axis;
    std::vector<value> parts;
    for (int count = 2 + choose("parts", 5); count > 0; --count) {
      const value part = kinds == 0 ? x : kinds == 1 ? x + count : any_roll(kinds == 2 ? x : any_roll(x));
      const bool is_cut = !stacks && choose("cut", 4) == 0;
      parts.push_back(is_cut ? moveaxis(moveaxis(part, axis, 0)(S(0, count)), 0, axis) : part);
    }
    if (is_plain_) return joined_by_writes(parts, place, stacks);
    return stacks ? stack(parts, {.axis = place}) : concat(parts, {.axis = place});
  }

  value step(const value& x) {
    const int axis = choose("along", x.ndim());
    switch (choose("step", 14)) {
      case 0: return any_roll(x);
      case 1: return any_roll(any_roll(x)) - x;
      case 2: return any_roll(x * 3 + max(x, {.axis = axis, .keepdims = true}));
      case 3:
      case 4: return any_pad(x);
      case 5:
      case 6: return any_join(x, axis);
      case 7: return any_join(x - sum<int>(x, {.axis = axis, .keepdims = true}), axis);
      case 8: return any_join(cumulative_sum<int>(x, {.axis = axis}), axis);
      case 9: return transpose(flip(x, {.axis = axis}));
      case 10: return x(S({}, {}, 2)) ^ 5;
      case 11: return reshape(x, -1);
      case 12: return sum<int>(x, {.axis = axis, .keepdims = true});
      default:
        const value windows = sliding_window_view(x, std::min<index_t>(3, x.shape()[axis]), {.axis = axis});
        return sum<int>(windows * 2, {.axis = -1});
    }
  }

  sampler sample_;
  bool is_plain_;
  std::string story_;
};

class ShiftingPrograms : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, ShiftingPrograms, testing::Range(0, 4));

TEST_P(ShiftingPrograms, GiveWhatGathersAndWritesGive) {
  for (int index = 0; index < case_count(compiles_for_gpu() ? 4 : 60); ++index) {
    const int seed = 4 * index + GetParam(), steps = 2 + index % 3;
    shifting_program fused(seed, false);
    const std::vector<int> got = fused.run(steps);
    const device_scope on(device::cpu());
    ASSERT_TRUE(got == shifting_program(seed, true).run(steps)) << "seed " << seed << ':' << fused.story();
  }
}

TEST(ShiftFusion, RollsAndPadsOfCheapValuesAreOneKernel) {
  const auto a = counting<int>({3, 4}), row = counting<int>(4);
  EXPECT_EQ(explain(roll(roll(a, 1, {.axis = 0}), -1, {.axis = 1}) + a).kernels, 1);
  EXPECT_EQ(explain(roll(a * row, 1, {.axis = 1}) - roll(a * 2, 1, {.axis = 0})).kernels, 1);
  EXPECT_EQ(explain(pad(a + 1, 1, {.mode = pad_mode::edge})).kernels, 1);
  EXPECT_EQ(explain(roll(exp(astype<float>(a)) + sin(astype<float>(a)), 1) * 2).temporaries, 1);
}

TEST(ShiftFusion, LargeWindowsReadAStoredPadding) {
  const auto windows = [](const array<float>& x) {
    return explain(sum(sliding_window_view(pad(x, 8, {.mode = pad_mode::symmetric}), 17), {.axis = 1}));
  };
  EXPECT_EQ(windows(empty(100)).kernels, 1);
  EXPECT_EQ(windows(empty(1 << 20)).kernels, 2);
}

TEST(JoinFusion, ManyPartsAreOneKernel) {
  const auto a = counting<int>({6, 5}), out = empty<int>({6, 9, 5});
  std::vector<value> rolls, slices;
  for (int k = 0; k < 9; ++k) {
    rolls.push_back(roll(a, {k / 3 - 1, k % 3 - 1}, {.axis = {0, 1}}));
    slices.push_back(a(S(k % 4, {})));
  }
  EXPECT_EQ(steps_of([&] { eval(stack(rolls)); }), 1);
  EXPECT_EQ(steps_of([&] { eval(concat(rolls, {.axis = 1})); }), 1);
  EXPECT_EQ(steps_of([&] { eval(concat(slices) + 1); }), 1);
  for (int turn = 0; turn < 2; ++turn) {
    out.fill(0);
    EXPECT_EQ(steps_of([&] { out.assign(stack(rolls, {.axis = 1})); }), 1);
    EXPECT_TRUE(array_equal(out, joined_by_writes(rolls, 1, true)));
  }
}

TEST(JoinFusion, AJoinMayOverwriteItsParts) {
  const auto f = counting<int>({5, 2});
  f.assign(stack({f(4), roll(f(0), 1), f(1) + 1, f(2), f(3)}));
  EXPECT_TRUE(holds(f, {5, 2}, {8, 9, 1, 0, 3, 4, 4, 5, 6, 7}));
}

TEST(JoinFusion, TakesAnyNumberOfParts) {
  const auto a = counting<int>({150, 2});
  EXPECT_TRUE(array_equal(stack(unstack(a)), a));
  EXPECT_TRUE(array_equal(concat(split(a, 75)), a));
}

TEST(JoinFusion, KeepsEachKernelsArgumentsWithinTheLimit) {
  const auto a = counting<int>({2, 3, 2, 3, 2, 3, 2});
  std::vector<value> parts;
  value total = a;
  std::optional<value> lazy(a);
  for (int k = 0; k < 64; ++k) {
    const value part = roll(flip(a, {.axis = k % 7}), k, {.axis = {0, 1, 2, 3, 4, 5, 6}});
    parts.push_back(part);
    lazy.emplace(*lazy + part);
    total = total + part;
  }
  EXPECT_TRUE(array_equal(*lazy, total));
  EXPECT_TRUE(array_equal(a + sum<int>(stack(parts), {.axis = 0}), total));
}

TEST(JoinFusion, ALargeJoinDoesNotTakeAnOperandsMemory) {
  constexpr index_t n = 1 << 18;
  std::optional<value> both;
  {
    const auto pair = counting<int>({2, n}), other = counting<int>(n);
    both.emplace(stack({pair(0) * 2, other + 1}));
  }
  const array<int> result = std::move(*both);
  EXPECT_TRUE(follows(result, {2, n}, [](index_t i) { return i < n ? 2 * i : i - n + 1; }));
}

TEST(JoinFusion, AFormulaTooLargeToRepeatForEachPartIsStoredOnce) {
  const auto f = counting<int>({27, 4, 5, 6}), c = counting<int>({27, 1, 1, 1});
  const auto formula = [&]() -> value {
    const auto along = c * sum<int>(f * c, {.axis = 0}) + flip(c) * sum<int>(f, {.axis = 0});
    return f - (along * along + 3 * along) * (f + 1) * (c ^ along);
  };
  const value out = formula(), stored = copy(formula());
  std::vector<value> moved, expected;
  for (int k = 0; k < 27; ++k) {
    moved.push_back(roll(out(k), {k, 0, 0}, {.axis = {0, 1, 2}}));
    expected.push_back(rolled_by_gather(stored(k), k, 0));
  }
  EXPECT_LE(explain(stack(moved)).temporary_bytes, 4 * f.size() * 5 / 4) << explain(stack(moved));
  EXPECT_TRUE(array_equal(stack(moved), joined_by_writes(expected, 0, true)));
}

/// A step of a lattice Boltzmann method, on whole numbers so that its sums are exact.
TEST(JoinFusion, CollidingAndStreamingIsOneKernel) {
  const std::array step_x{0, 1, 0, -1, 0, 1, -1, -1, 1}, step_y{0, 0, 1, 0, -1, 1, 1, -1, -1};
  const auto cx = from_host(step_x, {9, 1, 1}), cy = from_host(step_y, {9, 1, 1});
  const array<int> weights = 3 - cx * cx - cy * cy;
  const auto opposite = from_host({0, 3, 4, 1, 2, 7, 8, 5, 6});
  const auto f = from_host(random_numbers<int>(9 * 12 * 40, 9, 1), {9, 12, 40});
  const array<bool> wall = counting<int>({12, 40}) % 7 == 0;
  const auto collided = [&]() -> value {
    const auto rho = sum<int>(f, {.axis = 0});
    const auto ux = sum<int>(f * cx, {.axis = 0}) * 8 / rho, uy = sum<int>(f * cy, {.axis = 0}) * 8 / rho;
    const auto along = 3 * (cx * ux + cy * uy);
    const auto settled = weights * rho * (1 + along + 2 * along * along - 3 * (ux * ux + uy * uy));
    return where(wall, f[opposite], f - 2 * (f - settled));
  };
  const value out = collided(), stored = copy(collided());
  std::vector<value> moved, expected;
  for (int k = 0; k < 9; ++k) {
    moved.push_back(roll(out(k), {step_y[k], step_x[k]}, {.axis = {0, 1}}));
    expected.push_back(rolled_by_gather(rolled_by_gather(stored(k), step_y[k], 0), step_x[k], 1));
  }
  const explanation plan = explain(stack(moved));
  EXPECT_EQ(plan.kernels, 1) << plan;
  EXPECT_EQ(plan.temporaries, 0) << plan;
  EXPECT_TRUE(array_equal(stack(moved), joined_by_writes(expected, 0, true)));
}

}  // namespace
}  // namespace cupric::test
