// Large arrays of awkward shapes, which a GPU takes through shared memory. The property tests cover small
// tiles.
#include <iostream>

#include "ops/kernel/kernel_checks.hpp"

namespace cupric::test {
namespace {

using position = std::int64_t;

/// Below 32, with no short period.
int element(position i) { return static_cast<int>(static_cast<std::uint32_t>(i) * 2654435761U % 1021 % 31); }

template <class T>
array<T> filled(const shape& extents) {
  std::vector<std::uint8_t> values(count_of(extents));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = element(static_cast<position>(i));
  return astype<T>(from_host(values, extents));
}

TEST(Staging, StartsAtAMillionElements) {
  NEEDS_NVRTC();
  const auto x = ones<std::uint8_t>((1 << 20) + 1);
  EXPECT_TRUE(mentions(inspect(x(S(1, {})) + 1, {.target = {9, 0}})[0].name, {"staged"}));
  EXPECT_TRUE(mentions(inspect(x(S(2, {})) + 1, {.target = {9, 0}})[0].name, {"map"}));
}

CHILD_PROGRAM(print_whether_copies_are_asynchronous) {
  const auto x = filled<std::uint8_t>((1 << 20) + 7);
  EXPECT_TRUE(follows(x(S(1, {})) + 1, x.size() - 1, [](position i) { return element(i + 1) + 1; }));
  std::cout << (inspect(x(S(1, {})) + 1, {.target = {9, 0}})[0].ptx.find("cp.async") != std::string::npos);
}

TEST(Staging, NamesItsOwnBlocksSharedMemoryFromSm100On) {
  NEEDS_NVRTC();
  const auto x = filled<std::uint8_t>((1 << 20) + 7);
  const auto ptx_for = [&](int major) { return inspect(x(S(1, {})) + 1, {.target = {major, 0}})[0].ptx; };
  EXPECT_TRUE(mentions(ptx_for(9), {"cp.async.bulk.shared::cluster.global"}));
  for (const int major : {10, 12}) {
    try {
      const std::string ptx = ptx_for(major);
      EXPECT_TRUE(mentions(ptx, {"cp.async.bulk.shared::cta.global"}));
      EXPECT_FALSE(mentions(ptx, {"shared::cluster"}));
    } catch (const toolkit_error&) {
      GTEST_SKIP() << "needs CUDA 12.8";
    }
  }
}

TEST(Staging, KeepsToPlainCopiesWhenAsked) {
  NEEDS_NVRTC();
  const auto with = [](const char* setting) {
    return run_child("print_whether_copies_are_asynchronous", {{"CUPRIC_PLAIN_COPIES", setting}}).output;
  };
  EXPECT_EQ(with("0"), "1");
  EXPECT_EQ(with("1"), "0");
  EXPECT_TRUE(mentions(with("yes"), {"CUPRIC_PLAIN_COPIES", "yes"}));
}

TEST(Staging, WritesNothingBesideAMisalignedSlice) {
  constexpr position size = (1 << 20) + 64;
  const auto x = filled<std::uint8_t>(size);
  for (const position first : {1, 7, 15, 16}) {
    const auto y = full<std::uint8_t>(size, 99);
    const position end = size - 2 * first - 1;
    y(S(first, end)) = x(S(3, 3 + end - first)) + 1;
    EXPECT_TRUE(follows(y, size,
                        [&](position i) { return i >= first && i < end ? element(i - first + 3) + 1 : 99; }));
  }
}

/// In place and inside a frame, since overlapping tiles read what their neighbours write.
template <class T>
void expect_transposition(position rows, position columns) {
  const array<T> framed = filled<T>({rows, columns + 3});
  framed(S(), S(1, -2)) += transpose(filled<T>({columns, rows}));
  EXPECT_TRUE(follows(framed, framed.shape(),
                      [&](position i) {
                        const position row = i / (columns + 3), column = i % (columns + 3) - 1;
                        return element(i) +
                               (column >= 0 && column < columns ? element(column * rows + row) : 0);
                      }))
      << rows << " by " << columns;
}

TEST(Staging, Transposes) {
  expect_transposition<std::uint8_t>(3001, 3331);
  expect_transposition<half>(1999, 2341);
  for (const position columns : {1208, 1209, 1216}) expect_transposition<float>(1777, columns);
  expect_transposition<float>(3, 400'009);
}

TEST(Staging, PermutesAroundAShortAxis) {
  constexpr position a = 601, b = 613;
  const auto x = filled<std::uint8_t>({a, b, 3});
  EXPECT_TRUE(follows(copy(transpose(x)), {3, b, a},
                      [](position i) { return element((i % a * b + i / a % b) * 3 + i / (a * b)); }));
  EXPECT_TRUE(follows(copy(permute_dims(x, {1, 0, 2})), {b, a, 3},
                      [](position i) { return element((i / 3 % a * b + i / (3 * a)) * 3 + i % 3); }));
}

TEST(Staging, SharesOneReadAmongAStencilsViews) {
  const S before({}, -2), in(1, -1), after(2, {});
  constexpr position side = 1031;
  const auto u = filled<float>({side, side});
  EXPECT_TRUE(follows(u(before, in) + 2 * u(after, in) + 4 * u(in, before) + 8 * u(in, after),
                      {side - 2, side - 2}, [](position i) {
                        const position centre = (i / (side - 2) + 1) * side + i % (side - 2) + 1;
                        return element(centre - side) + 2 * element(centre + side) + 4 * element(centre - 1) +
                               8 * element(centre + 1);
                      }));

  constexpr position edge = 131, inner = edge - 2;
  const auto v = filled<double>({edge, edge, edge});
  EXPECT_TRUE(
      follows(v(in, after, in) + 2 * v(before, in, in) + 4 * v(in, in, before) + 8 * v(after, before, after),
              {inner, inner, inner}, [](position i) {
                const position centre =
                    ((i / (inner * inner) + 1) * edge + i / inner % inner + 1) * edge + i % inner + 1;
                return element(centre + edge) + 2 * element(centre - edge * edge) + 4 * element(centre - 1) +
                       8 * element(centre + edge * edge - edge + 1);
              }));
}

/// In place and inside a frame, so that an element computed twice, or not at all, shows.
template <class T>
void expect_wide_stencil(position rows, position columns) {
  const auto u = filled<T>({rows + 1, columns + 1}), framed = filled<T>({rows, columns + 3});
  framed(S(), S(1, -2)) += u(S(1, {}), S({}, -1)) + 2 * u(S({}, -1), S(1, {}));
  EXPECT_TRUE(follows(framed, framed.shape(),
                      [&](position i) {
                        const position column = i % (columns + 3) - 1,
                                       corner = i / (columns + 3) * (columns + 1) + column;
                        if (column < 0 || column >= columns) return element(i);
                        return element(i) + element(corner + columns + 1) + 2 * element(corner + 1);
                      }))
      << rows << " by " << columns;
}

/// The widths lie around a multiple of any tile's, with and without its overlap.
TEST(Staging, AlignsTheWritesOfAWideStencil) {
  for (const position columns : {4096, 4097, 4127, 4128, 4130}) expect_wide_stencil<float>(1001, columns);
  expect_wide_stencil<double>(1001, 4115);
}

/// Packs cross the ends of rows, and the last is partly filled. The second time, `x` starts no pack.
template <class T>
void expect_broadcast_over_odd_rows(position planes, position rows, position length) {
  const position size = planes * rows * length;
  const auto all = filled<T>(size + 1), row = filled<T>({planes, 1, length}), column = filled<T>({rows, 1});
  for (const position first : {0, 1}) {
    const array<T> x = reshape(all(S(first, first + size)), {planes, rows, length});
    EXPECT_TRUE(follows(x * row + column, x.shape(), [&](position i) {
      return element(first + i) * element(i / (rows * length) * length + i % length) +
             element(i / length % rows);
    })) << x.shape();
  }
}

TEST(Staging, LeavesBroadcastsOverOddRowsToAFlatWalk) {
  for (const position length : {3, 33, 1001}) {
    expect_broadcast_over_odd_rows<half>(3, 400'009 / length | 1, length);
    expect_broadcast_over_odd_rows<float>(5, 7, length);
    expect_broadcast_over_odd_rows<double>(1, 7, length);
  }
  NEEDS_NVRTC();
  EXPECT_TRUE(
      mentions(inspect(ones<half>({1025, 1025}) * ones<half>(1025), {.target = {9, 0}})[0].name, {"map"}));
}

/// A thread takes up to four of the lines that lie side by side.
TEST(Staging, SumsOverTheFirstAndThirdOfFourAxes) {
  for (const position width : {255, 257, 771, 1023, 1025}) {
    const auto x = filled<std::uint8_t>({23, 7, 41, width});
    std::vector<position> want(7 * width);
    for (position i = 0; i < x.size(); ++i) want[i / (41 * width) % 7 * width + i % width] += element(i);
    EXPECT_TRUE(follows(sum(x, {.axis = {0, 2}}), {7, width}, [&](position i) { return want[i]; })) << width;
  }
}

TEST(Staging, ReducesRowsAndColumnsOfBytes) {
  for (const position length : {3, 127, 257, 767, 1023, 1025, 4099, 300'007}) {
    const position rows = (3 << 20) / length;
    const auto x = filled<std::uint8_t>({rows, length});
    std::vector<position> across(rows), down(length);
    for (position i = 0; i < x.size(); ++i) across[i / length] += element(i), down[i % length] += element(i);
    EXPECT_TRUE(follows(sum(x, {.axis = 1}), rows, [&](position i) { return across[i]; })) << length;
    EXPECT_TRUE(follows(sum(x, {.axis = 0}), length, [&](position i) { return down[i]; })) << length;
  }
}

/// The root is worth caching between passes. The lengths lie around the longest that is unrolled,
/// and around each size of block.
TEST(Staging, KeepsRowsOnChipThroughTheirPasses) {
  for (const position length : {2, 5, 15, 17, 4733, 4737, 9473, 18'945, 57'001, 58'001}) {
    const position rows = std::max<position>(length > 32'768 ? 256 : 0, (1 << 20) / length + 1);
    const array<float> squares = square(filled<float>({rows, length}));
    std::vector<position> totals(rows);
    for (position i = 0; i < squares.size(); ++i) totals[i / length] += element(i);
    const auto centred = [&] {
      const auto roots = sqrt(squares);
      return roots - sum(roots, {.axis = 1, .keepdims = true});
    };
    EXPECT_TRUE(follows(centred(), squares.shape(), [&](position i) {
      return element(i) - totals[i / length];
    })) << length;
  }
}

}  // namespace
}  // namespace cupric::test
