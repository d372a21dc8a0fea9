// Joining, splitting, shifting, repeating and padding.
#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

/// The line that `pad` makes, by growing it one element at a time.
line padded_line(const line& in, index_t before, index_t after, pad_mode mode) {
  const index_t last = std::ssize(in) - 1;
  const auto beyond = [&](index_t at, index_t step, index_t count) {
    line out;
    while (std::ssize(out) < count) {
      const bool leaves = at + step < 0 || at + step > last;
      if (leaves && mode == pad_mode::wrap) {
        at = last - at;
      } else if (leaves && mode != pad_mode::edge) {
        step = -step;
        at += mode == pad_mode::reflect && last > 0 ? step : 0;
      } else if (!leaves) {
        at += step;
      }
      out.push_back(mode == pad_mode::constant ? 1 : in[at]);
    }
    return out;
  };
  line out = beyond(0, -1, before);
  std::ranges::reverse(out);
  for (const line& part : {in, beyond(last, 1, after)}) out.insert(out.end(), part.begin(), part.end());
  return out;
}

class Rearranging : public for_each_type {};
FOR_EACH_TYPE(Rearranging);

TEST_P(Rearranging, MatchesTheStandardLibrary) {
  sampler sample;
  for (const placement how : placements_for(type)) {
    const int axis = (static_cast<int>(type) + static_cast<int>(how)) % 3;
    const host_array x = sample.varied(type, {3, 9, 70});
    const any_operand ours = placed(x, how);
    const index_t length = x.shape[axis], shift = sample.below(6 * length) - 3 * length;
    SCOPED_TRACE(printed(axis_case{x.shape, axis, how}));
    // Every result has three times the length, so that one kernel computes them all.
    any_operands got;
    std::vector<host_array> want;
    const auto expect = [&](detail::handle result, const std::function<line(line)>& change) {
      got.emplace_back(std::move(result), type);
      want.push_back(along(x, axis, type, 3 * length, change));
    };
    shape thrice{1, 1, 1};
    thrice[axis] = 3;
    const any_operand rolled(detail::rolled(ours, shift, axis), type);
    expect(detail::tiled(rolled, thrice), [&](line in) {
      std::rotate(in.begin(), in.end() - (shift + 3 * length) % length, in.end());
      return padded_line(in, 0, 2 * length, pad_mode::wrap);
    });
    expect(detail::repeated(ours, detail::scalar(3), axis), [](const line& in) {
      line out;
      for (const number value : in) out.insert(out.end(), 3, value);
      return out;
    });
    const any_operand flipped = subscripted(ours, axis, S({}, {}, -1));
    const detail::argument parts[] = {flipped, ours, flipped};
    expect(detail::joined(parts, axis, false),
           [&](const line& in) { return padded_line(in, length, length, pad_mode::symmetric); });
    for (const pad_mode mode : {pad_mode::constant, pad_mode::reflect}) {
      std::vector<pad_width> widths(3, {0, 0});
      widths[axis] = {2 * length - 1, 1};
      const pad_options options{mode, mode == pad_mode::constant ? detail::scalar(true) : detail::scalar()};
      expect(detail::padded(ours, widths, options),
             [&](const line& in) { return padded_line(in, 2 * length - 1, 1, mode); });
    }
    got = eval_together(got);
    for (std::size_t i = 0; i < got.size(); ++i) EXPECT_TRUE(identical(got[i], want[i])) << "result " << i;
  }
}

TEST(Padding, OfAnyWidthMatchesAWalk) {
  using enum pad_mode;
  for (const pad_mode mode : {edge, reflect, symmetric, wrap}) {
    for (const index_t length : frugal() ? integers{5} : integers{1, 2, 3, 5, 1025}) {
      const auto x = counting(length);
      for (const auto& [before, after] : {std::pair(23, 12), {0, 0}, {1, 0}, {0, 3}, {4, 5}, {2051, 3000}}) {
        EXPECT_TRUE(holds(pad(x, {{before, after}}, {.mode = mode}),
                          padded_line(download(x).values, before, after, mode)))
            << "mode " << static_cast<int>(mode) << ", " << before << " + " << length << " + " << after;
        if (frugal()) break;
      }
    }
  }
}

TEST(Shifts, OfAnySizeMatchRotation) {
  for (const index_t size : sizes_for(dtype::float32)) {
    const auto x = counting(size);
    for (const index_t shift :
         frugal() ? integers{1} : integers{1, -4, size, size / 2, INT64_MAX, INT64_MIN}) {
      ASSERT_TRUE(follows(roll(x, shift), size, [&](index_t i) { return (i + size - shift % size) % size; }))
          << shift;
    }
  }
}

TEST(Rearrangements, AgreeWithNumpy) {
  numpy_comparison numpy;
  const array<float> x = square(counting({3, 4, 5})), m = x(1), v = m(2);
  const auto counts = from_host({2, 0, 1, 3});
  numpy.let("x", x);
  numpy.let("counts", counts);
  numpy.let("m", m);
  numpy.let("v", v);
  numpy.expect("np.stack([m, -m, m], axis=-1)", stack({m, -m, m}, {.axis = -1}));
  numpy.expect("np.roll(x, (1, -7), axis=(0, 2))", roll(x, {1, -7}, {.axis = {0, 2}}));
  numpy.expect("np.repeat(x, counts, axis=1)", repeat(x, counts, {.axis = 1}));
  numpy.expect("np.diff(x, 2, axis=1)", diff(x, {.axis = 1, .n = 2}));
  numpy.expect("np.tril(x, -1) - np.triu(x, 2)", tril(x, {.k = -1}) - triu(x, {.k = 2}));
  numpy.expect("np.lib.stride_tricks.sliding_window_view(m, (2, 3))", sliding_window_view(m, {2, 3}));
  if (!frugal()) {
    numpy.expect("np.concatenate([x[:, :1], x[:, :0], x + 1], axis=1)",
                 concat({x(S(), S(1)), x(S(), S(0)), x + 1}, {.axis = 1}));
    numpy.expect("np.stack([v[0], v[3]])", stack({v(0), v(3)}));
    numpy.expect("np.roll(x.T, 7)", roll(transpose(x), 7));
    numpy.expect("np.roll(x, 1, axis=(1, 2))", roll(x, 1, {.axis = {1, 2}}));
    numpy.expect("np.tile(m, 2)", tile(m, 2));
    numpy.expect("np.tile(v, (2, 1, 3))", tile(v, {2, 1, 3}));
    numpy.expect("np.repeat(m.T, 2)", repeat(transpose(m), 2));
    numpy.expect("np.repeat(m, counts[:1], axis=-1)", repeat(m, counts(S(1)), {.axis = -1}));
    numpy.expect("np.pad(m, 2, constant_values=-1)", pad(m, 2, {.constant_value = -1}));
    numpy.expect("np.pad(m, ((1, 3), (2, 0)), 'reflect')",
                 pad(m, {{1, 3}, {2, 0}}, {.mode = pad_mode::reflect}));
    numpy.expect("np.pad(x, ((1, 2),), 'symmetric')", pad(x, {{1, 2}}, {.mode = pad_mode::symmetric}));
    numpy.expect("np.diff(m % 3 == 0)", diff(m % 3 == 0));
    numpy.expect("np.diff(v, 0)", diff(v, {.n = 0}));
    numpy.expect("np.diff(v, 9)", diff(v, {.n = 9}));
    numpy.expect("np.moveaxis(x, (0, 1), (-1, 0))", moveaxis(x, {0, 1}, {-1, 0}));
    numpy.expect("np.swapaxes(x + 1, 1, 2)", matrix_transpose(x + 1));
    numpy.expect("np.lib.stride_tricks.sliding_window_view(x + 1, 2, 0)",
                 sliding_window_view(x + 1, 2, {.axis = 0}));
    for (const int k : {-9, -3, 0, 2, 5}) {
      numpy.expect("np.diagonal(x + 1, " + printed(k) + ", 1, 2)", diagonal(x + 1, {.offset = k}));
      numpy.expect("np.triu(m, " + printed(k) + ")", triu(m, {.k = k}));
    }
    for (int i = 0; const array<float>& part : split(x, {1, 1, -1, 9, 2}, {.axis = 2})) {
      numpy.expect("np.split(x, [1, 1, -1, 9, 2], axis=2)[" + printed(i++) + "]", part);
    }
    numpy.expect("np.meshgrid(v, m[:, 0], v[:2])", stack(meshgrid({v, m(S(), 0), v(S(2))})));
    numpy.expect("np.meshgrid(v, v[:2], indexing='ij')",
                 stack(meshgrid({v, v(S(2))}, {.indexing = indexing::ij})));
  }
  EXPECT_TRUE(numpy.agrees());
}

TEST(Rearrangements, ThatAreViewsShareTheData) {
  const auto x = zeros({2, 4});
  EXPECT_EQ(steps_of([&] {
              static_cast<void>(std::tuple(unstack(x), split(x, 2), diagonal(x), moveaxis(x, 0, 1)));
            }),
            0);
  unstack(x).at(1).fill(1);
  split(x, 2, {.axis = 1}).at(1) += 10;
  diagonal(x, {.offset = 1}) += 100;
  matrix_transpose(x)(0, 0) = 7;
  EXPECT_TRUE(holds(x, {2, 4}, {7, 100, 10, 10, 1, 1, 111, 11}));
}

TEST(Rearrangements, OfNothing) {
  const auto none = zeros({0, 3});
  EXPECT_TRUE(holds(concat({none, none}, {.axis = 1}), {0, 6}, {}));
  EXPECT_TRUE(holds(stack({none, none}), {2, 0, 3}, {}));
  EXPECT_TRUE(unstack(none).empty());
  EXPECT_TRUE(holds(split(none, 2).at(1), {0, 3}, {}));
  EXPECT_TRUE(holds(roll(none, 1, {.axis = 0}), {0, 3}, {}));
  EXPECT_TRUE(holds(tile(counting(3), {2, 0}), {2, 0}, {}));
  EXPECT_TRUE(holds(repeat(counting(3), 0), {}));
  EXPECT_TRUE(holds(repeat(counting(3), zeros<int>(3)), {}));
  EXPECT_TRUE(holds(pad(none, {{1, 0}, {0, 0}}, {.constant_value = 4}), {1, 3}, {4, 4, 4}));
  EXPECT_TRUE(holds(diff(none, {.axis = 0}), {0, 3}, {}));
  EXPECT_TRUE(holds(tril(none), {0, 3}, {}));
  EXPECT_TRUE(holds(diagonal(none), {}));
}

TEST(Joining, TakesThousandsOfPartsAndStructs) {
  const auto x = counting({2000, 3});
  const index_t kernels = detail::current_statistics().kernels_needed;
  EXPECT_TRUE(follows(concat(unstack(x)), 6000, [](index_t i) { return i; }));
  EXPECT_LT(detail::current_statistics().kernels_needed - kernels, 20);
  const auto points = from_host<int3>({{1, 2, 3}, {4, 5, 6}});
  EXPECT_TRUE(holds(field(pad(concat({points, roll(points, 1)}), 1), &int3::z), {0, 3, 6, 6, 3, 0}));
}

TEST(RearrangingFusion, APeriodicStencilIsOneKernel) {
  constexpr index_t rows = 67, columns = 132;
  const auto u = counting({rows, columns});
  const auto around = [&] {
    return roll(u, 1, {.axis = 0}) + 2 * roll(u, -1, {.axis = 0}) + 4 * roll(u, 1, {.axis = 1}) +
           8 * roll(u, -1, {.axis = 1});
  };
  EXPECT_TRUE(is_one_kernel(around));
  EXPECT_TRUE(follows(around(), u.shape(), [](index_t i) {
    const auto at = [&](index_t down, index_t right) {
      return (i / columns + rows + down) % rows * columns + (i + columns + right) % columns;
    };
    return at(-1, 0) + 2 * at(1, 0) + 4 * at(0, -1) + 8 * at(0, 1);
  }));
}

TEST(RearrangingFusion, TheRestRunInTheirUsers) {
  const auto x = counting(6);
  const auto mixed = [&] { return concat({x, flip(x)}) + tile(x, 2) * repeat(x, 2) + pad(x, 3); };
  const auto windowed = [&] { return sum(sliding_window_view(x, 3), {.axis = 1}); };
  const auto lower = [&] {
    const auto [across, down] = meshgrid({x, x});
    return sum(tril(across * down));
  };
  EXPECT_TRUE(is_one_kernel(mixed));
  EXPECT_TRUE(is_one_kernel(windowed));
  EXPECT_TRUE(is_one_kernel(lower));
  EXPECT_TRUE(holds(mixed(), {0, 1, 4, 6, 13, 17, 8, 11, 16, 14, 21, 25}));
  EXPECT_TRUE(holds(windowed(), {3, 6, 9, 12}));
  EXPECT_EQ(lower().item(), 140);
}

TEST(RearrangingOverlap, ActsAsIfTheInputWereReadFirst) {
  constexpr index_t count = 100'000;
  const auto x = counting(count);
  const auto earlier = roll(x, 1);
  x.assign(roll(x, 1));
  EXPECT_TRUE(follows(x, count, [](index_t i) { return (i + count - 1) % count; }));
  x.assign(concat({x(S(1, {})), x(S(1))}));
  EXPECT_TRUE(follows(x, count, [](index_t i) { return i; }));
  x.assign(repeat(x(S(count / 2)), 2));
  EXPECT_TRUE(follows(x, count, [](index_t i) { return i / 2; }));
  EXPECT_TRUE(follows(earlier, count, [](index_t i) { return (i + count - 1) % count; }));
}

TEST(BadInput, Rearranging) {
  EXPECT_REFUSED(shape_error, sliding_window_view(ones({3, 3}), {2, 2, 2}), "(2, 2, 2)", "(3, 3)");
  const auto x = counting({2, 3}), y = counting({4, 5}), v = counting(3);
  EXPECT_REFUSED(shape_error, concat({x, y}), "(2, 3)", "(4, 5)");
  EXPECT_REFUSED(shape_error, concat({x, v}), "(2, 3)", "(3,)");
  EXPECT_REFUSED(error, concat(std::vector<array<float>>()), "concat");
  EXPECT_REFUSED(shape_error, stack({x, x(S(1))}), "(2, 3)", "(1, 3)");
  EXPECT_REFUSED(shape_error, stack({x, x}, {.axis = 3}), "3");
  EXPECT_REFUSED(shape_error, split(y, 3), "4", "3");
  EXPECT_REFUSED(error, split(y, 0), "0");
  EXPECT_REFUSED(shape_error, meshgrid({x, v}), "(2, 3)");
  EXPECT_REFUSED(error, roll(x, {1, 2, 3}, {.axis = {0, 1}}), "(1, 2, 3)");
  EXPECT_REFUSED(shape_error, tile(x, -2), "-2");
  EXPECT_REFUSED(shape_error, tile(x, INT64_MAX), "9223372036854775807");
  EXPECT_REFUSED(error, repeat(v, -2), "-2");
  EXPECT_REFUSED(error, repeat(v, from_host({5, -2, 1})), "-2");
  EXPECT_REFUSED(shape_error, repeat(v, from_host({1, 1})), "(2,)", "3");
  EXPECT_REFUSED(error, pad(x, -2), "-2");
  EXPECT_REFUSED(shape_error, pad(v, INT64_MAX), "9223372036854775807");
  EXPECT_REFUSED(shape_error, pad(x, {{1, 1}, {1, 1}, {1, 1}}), "3", "(2, 3)");
  EXPECT_REFUSED(error, pad(zeros(0), 1, {.mode = pad_mode::wrap}), "(0,)");
  EXPECT_REFUSED(error, diff(v, {.n = -2}), "-2");
  EXPECT_REFUSED(shape_error, moveaxis(x, {0, 1}, 0), "(0, 1)");
  EXPECT_REFUSED(shape_error, tril(v), "(3,)");
  EXPECT_REFUSED(shape_error, diagonal(v), "(3,)");
  EXPECT_REFUSED(shape_error, sliding_window_view(v, 7), "7", "3");
}

}  // namespace
}  // namespace cupric::test
