// A graph launched n times equals its statements run n times, or the capture throws.
#include <cupric/fft.hpp>
#include <cupric/linalg.hpp>
#include <cupric/sparse.hpp>
#include <deque>
#include <random>

#include "api_checks.hpp"

namespace cupric::test {
namespace {

TEST(Replay, RefusesAVariableThatIsReadAndThenRebound) {
  auto u = counting(3), v = zeros(3);
  const auto old_u = u, old_v = v;
  const auto refuses = [&](const std::function<void()>& statements) {
    u = old_u, v = old_v;
    return refused<error>([&] { static_cast<void>(capture(statements)); }, {"u = f(u)", "(3,)", "u.assign"});
  };
  EXPECT_TRUE(refuses([&] { u = u + 1; }));
  EXPECT_TRUE(refuses([&] { v.assign(u + 1), std::swap(u, v); }));
  EXPECT_TRUE(refuses([&] { v = u, u = ones(3); }));
  EXPECT_TRUE(refuses([&] { u = flip(u); }));
  expr<float> total = u * 2;
  EXPECT_TRUE(refuses([&] { total = total + 1; }));
  std::deque<array<float>> window{old_u};
  EXPECT_TRUE(refuses([&] { window.emplace_back(window.back() + 1), window.pop_front(); }));
  auto matrix = sparse::eye_array(3);
  EXPECT_TRUE(refuses([&] { matrix = matrix * 2.0F; }));
  EXPECT_TRUE(holds(old_u, {0, 1, 2}));
}

TEST(Replay, AcceptsRebindingThatEveryRunRepeats) {
  auto u = zeros(1), v = zeros(1), result = u;
  std::vector<array<float>> layers{u};
  const graph step = capture([&] {
    for (int turn = 0; turn < 2; ++turn) v.assign(u + 1), std::swap(u, v);
    result = u * 2;
    auto local = u;
    local = local + 1;
    for (int layer = 0; layer < 5; ++layer) layers.push_back(local), layers.back() = layers.back() + layer;
  });
  for (int times = 0; times < 2; ++times) step.launch();
  EXPECT_TRUE(holds(u, {4}));
  EXPECT_TRUE(holds(result, {8}));
  EXPECT_TRUE(holds(layers.back(), {9}));
}

TEST(Replay, GivesAnAssignedExpressionEachLaunchsValue) {
  const auto state = ones(2), twice = zeros({});
  expr<float> z, alias;
  const graph step = capture([&] { state += 1, z = sum(state), alias = state; });
  const graph doubling = capture([&] { twice.assign(z * 2); });
  const expr<float> copied_before = z;
  std::vector<expr<float>> history;
  for (int times = 0; times < 3; ++times) step.launch(), history.push_back(z);
  for (int times = 0; times < 3; ++times) EXPECT_EQ(history[times].item(), 4 + 2 * times);
  state.fill(10);
  step.launch(), doubling.launch();
  EXPECT_EQ(copied_before.item(), 22);
  EXPECT_EQ(twice.item(), 44);
  EXPECT_TRUE(holds(alias, {11, 11}));
}

TEST(Replay, TakesAPendingExpressionTwice) {
  const expr<int> e = 2 - counting<int>(3);
  const auto out = zeros<int>(3);
  capture([&] { out.assign(take(e, e(S()))); }).launch();
  EXPECT_TRUE(holds(out, {0, 1, 2}));
}

CHILD_PROGRAM(draw_first_in_a_capture) {
  const auto x = zeros(100);
  const graph step = capture([&] { x.assign(rand(100) + randn(100)); });
  step.launch();
  const auto first = copy(x);
  step.launch();
  EXPECT_FALSE(any(first == x).item());
}

TEST(Replay, DrawsAfreshEvenIfNothingWasDrawnBefore) { EXPECT_CHILD_PASSES("draw_first_in_a_capture"); }

TEST(Replay, FollowsAGeneratorThatMovesOrIsSeededAgain) {
  random::generator twin(1);
  auto rng = std::make_unique<random::generator>(1);
  const auto x = zeros(3);
  const graph step = capture([&] { x.assign(rng->uniform(3)); });
  random::generator moved = std::move(*rng);
  rng = nullptr;
  step.launch();
  EXPECT_TRUE(array_equal(x, twin.uniform(3)));
  EXPECT_TRUE(array_equal(moved.uniform(3), twin.uniform(3)));
  moved = twin = random::generator(2);
  step.launch();
  EXPECT_TRUE(array_equal(x, twin.uniform(3)));
  EXPECT_REFUSED(error, capture([&] { static_cast<void>(moved.reserve(4)); }), "same ones", "philox");
  EXPECT_TRUE(array_equal(moved.uniform(3), twin.uniform(3)));
}

TEST(Replay, KeepsManyArrays) {
  const auto input = ones(2);
  std::vector<array<float>> kept;
  const graph step = capture([&] {
    for (int count = 0; count < 500; ++count) kept.emplace_back(eval(input + count) * 2);
  });
  step.launch();
  for (const int count : {0, 7, 499}) EXPECT_EQ(kept[count](1).item(), 2 + 2 * count);
}

/// The variables of a random program.
struct program_state {
  static constexpr int side = 4;

  std::vector<array<float>> arrays{counting({side, side}), ones({side, side}), eval(eye(side) * 3)};
  std::vector<expr<float>> expressions{arrays[0] + 0, arrays[2] * arrays[0]};
  random::generator rng{5};
  std::vector<expr<float>> history;

  /// The statement depends only on the number. Its values stay small.
  void run(std::uint32_t number) {
    std::minstd_rand choices(number);
    const auto any_array = [&]() -> array<float>& { return arrays[choices() % arrays.size()]; };
    const auto any_expression = [&]() -> expr<float>& { return expressions[choices() % expressions.size()]; };
    const auto any_value = [&]() -> expr<float> {
      expr<float> x = choices() % 4 == 0 ? any_expression() : expr<float>(any_array());
      switch (choices() % 12) {
        case 0: return rng.uniform({side, side});
        case 1: return rand({side, side});
        case 2: return random::generator(rng).uniform({side, side});
        case 3: return random::generator(9).uniform({side, side});
        case 4: return fmod(matmul(x, any_array()), 7);
        case 5: return fmod(real(fft::fft(x)), 7);
        case 6: return linalg::inv(eye(side) * 100 + x, {.check = false});
        case 7: return sort(x);
        case 8: return x[rng.permutation(side)];
        case 9: return x;
        default: return fmod(x + any_array(), 7);
      }
    };
    const int kind = static_cast<int>(choices() % 16);
    if (kind == 0) return std::swap(arrays[choices() % 2], arrays[2]);
    if (kind == 1) return choices() % 2 == 0 ? seed(3) : void(rng = random::generator(3));
    const expr<float> value = any_value();
    if (kind < 4) return void(any_array() = value);
    if (kind < 7) return void(any_expression() = value);
    any_array().assign(value);
  }

  /// What a program does between two launches.
  void look() {
    history.insert(history.end(), expressions.begin(), expressions.end());
    for (const array<float>& each : arrays) history.emplace_back(each + rng.uniform({}) + rand({}));
  }
};

TEST(Replay, OfRandomProgramsEqualsRunningThem) {
  int accepted = 0;
  const int programs = case_count(60);
  for (int number = 1; number <= programs; ++number) {
    SCOPED_TRACE("program " + std::to_string(number));
    const auto statements = [&](program_state& state) {
      std::mt19937 numbers(number);
      for (int count = 1 + number % 6; count > 0; --count) state.run(numbers());
    };
    program_state replayed, direct;
    seed(number);
    graph step;
    try {
      step = capture([&] { statements(replayed); });
    } catch (const error& refusal) {
      EXPECT_TRUE(mentions(refusal.what(), {"rebinds"}));
      continue;
    }
    ++accepted;
    for (int times = 0; times < 3; ++times) step.launch(), replayed.look();
    seed(number);
    for (int times = 0; times < 3; ++times) statements(direct), direct.look();
    for (std::size_t index = 0; index < direct.history.size(); ++index)
      EXPECT_EQ(replayed.history[index].to_vector(), direct.history[index].to_vector()) << "value " << index;
  }
  EXPECT_GT(accepted, programs / 2);
}

}  // namespace
}  // namespace cupric::test
