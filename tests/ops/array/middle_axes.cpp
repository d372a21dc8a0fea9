// Operations along a middle axis, around the sizes at which the CPU cuts its tiles another way.
#include <algorithm>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

using position = std::int64_t;

struct sides {
  position planes, length, columns;
};

/// Small integers with no short period, so that every total is exact and a misplaced element shows.
int element(position plane, position along, position column) {
  return static_cast<int>(static_cast<std::uint32_t>(plane * 7919 + along * 131 + column) * 2654435761U %
                          1021 % 31);
}

/// With a `step` other than 1, the columns lie apart or backwards in padded lines.
template <class T>
array<T> stack_of(sides of, position step) {
  const position pitch = step == 1 ? of.columns : std::abs(step) * of.columns + 1,
                 first = step < 0 ? pitch - 1 : 0;
  std::vector<T> values(of.planes * of.length * pitch, 99);
  for (position line = 0; line < of.planes * of.length; ++line) {
    for (position column = 0; column < of.columns; ++column)
      values[line * pitch + first + column * step] = element(line / of.length, line % of.length, column);
  }
  return cu::from_host(values, {of.planes, of.length, pitch})(S(), S(),
                                                              S(first, first + of.columns * step, step));
}

template <class T>
void check(sides of, position step) {
  const array<T> x = stack_of<T>(of, step);
  SCOPED_TRACE(printed(x.shape()) + " in steps of " + printed(step));
  const auto sum_of_first = [&](position count, position row) {
    position sum = 0;
    for (position along = 0; along < count; ++along)
      sum += element(row / of.columns, along, row % of.columns);
    return sum;
  };
  const auto place_of_top = [&](position row) {
    position best = 0;
    for (position along = 1; along < of.length; ++along) {
      if (element(row / of.columns, along, row % of.columns) >
          element(row / of.columns, best, row % of.columns))
        best = along;
    }
    return best;
  };
  const auto row_of = [&](position i) { return i / (of.length * of.columns) * of.columns + i % of.columns; };
  const auto along_of = [&](position i) { return i / of.columns % of.length; };

  const shape rows = {of.planes, of.columns};
  EXPECT_TRUE(
      follows(cu::sum(x, {.axis = 1}), rows, [&](position row) { return sum_of_first(of.length, row); }));
  EXPECT_TRUE(follows(cu::argmax(x, {.axis = 1}), rows, place_of_top));
  EXPECT_TRUE(follows(cu::cumulative_sum(x, {.axis = 1, .exclusive = true}), x.shape(),
                      [&](position i) { return sum_of_first(along_of(i), row_of(i)); }));
  EXPECT_TRUE(
      follows(cu::copy(cu::permute_dims(x, {0, 2, 1})), {of.planes, of.columns, of.length}, [&](position i) {
        const position row = i / of.length;
        return element(row / of.columns, i % of.length, row % of.columns);
      }));
  x.assign(cu::max(x, {.axis = 1, .keepdims = true}) - x);
  EXPECT_TRUE(follows(x, x.shape(), [&](position i) {
    const position plane = row_of(i) / of.columns, column = i % of.columns;
    return element(plane, place_of_top(row_of(i)), column) - element(plane, along_of(i), column);
  }));
}

class MiddleAxis : public testing::TestWithParam<std::vector<sides>> {};
INSTANTIATE_TEST_SUITE_P(
    Thresholds, MiddleAxis,
    testing::Values(std::vector<sides>{{31, 2, 2}, {32, 2, 2}, {1100, 2, 2}, {301, 7, 5}},
                    std::vector<sides>{{70, 3, 16}, {70, 3, 17}, {23, 2, 95}, {23, 2, 96}},
                    std::vector<sides>{{200, 15, 3}, {200, 16, 3}, {9, 127, 3}, {9, 128, 3}},
                    std::vector<sides>{{40, 39, 2}, {40, 40, 2}, {40, 26, 3}, {40, 27, 3}, {3, 10, 8}},
                    std::vector<sides>{{9, 16, 16}, {9, 16, 17}, {5, 64, 16}, {5, 64, 17}, {70, 20, 2}},
                    std::vector<sides>{
                        {2, 9, 255}, {2, 9, 256}, {2, 17, 4097}, {5, 128, 16}, {5, 129, 16}, {2, 33, 62}}));

TEST_P(MiddleAxis, IsReducedScannedTransposedAndBroadcastInAnyLayout) {
  for (const sides of : GetParam()) {
    for (const position step : {1, 2, -1}) {
      check<std::uint8_t>(of, step);
      check<float>(of, step);
    }
  }
}

TEST(MiddleAxes, GiveSeveralTotalsOfNarrowElementsAtOnce) {
  for (const sides of : {sides{301, 7, 5}, sides{2, 700, 300}, sides{3, 1500, 3}}) {
    const auto x = stack_of<std::int8_t>(of, 1), y = cu::eval(cu::flip(x, {.axis = 1}) - 40);
    const auto total = [&](position row) {
      position sum = 0;
      for (position along = 0; along < of.length; ++along)
        sum += element(row / of.columns, along, row % of.columns);
      return sum;
    };
    EXPECT_TRUE(follows(cu::sum(x, {.axis = 1}) + cu::sum(cu::flip(y, {.axis = 1}), {.axis = 1}),
                        {of.planes, of.columns},
                        [&](position row) { return 2 * total(row) - 40 * of.length; }));
  }
}

}  // namespace
}  // namespace cupric::test
