// Reading and writing through masks and arrays of indices.
#include "algorithm_checks.hpp"

namespace cupric::test {
namespace {

detail::handle chosen_by(const any_operand& x, const any_operand& index) {
  return detail::selection_of(x, {{slice(), index}});
}

host_array flattened(host_array x) {
  x.shape = x.values.size();
  return x;
}

/// Runs that are all false, sparse, even and all true, so that tiles of each kind meet.
host_array patchy_mask(sampler& sample, const shape& extents) {
  host_array mask{dtype::boolean, extents, line(count_of(extents))};
  index_t percent = 50;
  for (number& value : mask.values) {
    if (sample.below(5000) == 0) percent = integers{0, 1, 50, 100}[sample.below(4)];
    value = sample.below(100) < percent;
  }
  return mask;
}

class Indexing : public for_each_type {};
FOR_EACH_TYPE(Indexing);

TEST_P(Indexing, MasksMatchALoop) {
  sampler sample;
  std::vector<axis_case> cases;
  for (const index_t size : sizes_for(type)) cases.push_back({size});
  if (!frugal() || type == dtype::float32) {
    for (const placement how : placements_for(type)) cases.push_back({{5, 37, 52}, 0, how});
  }
  for (const axis_case& each : cases) {
    host_array x = sample.varied(type, each.extents), kept{type, {}, {}};
    const host_array mask = patchy_mask(sample, each.extents);
    const any_operand ours = placed(x, each.placed_as), our_mask = upload(mask);
    integers nonzeros;
    for (index_t i = 0; i < std::ssize(x.values); ++i) {
      if (mask.values[i] != 0.0L) kept.values.push_back(x.values[i]);
      if (x.values[i] != 0.0L) nonzeros.push_back(i);
    }
    ASSERT_TRUE(identical({chosen_by(ours, our_mask), type}, flattened(kept))) << each;
    if (frugal() && type != dtype::float32) return;
    ASSERT_TRUE(identical({detail::flat_positions(ours), dtype::int64}, index_array(nonzeros))) << each;

    const host_array fresh = sample.small(type, kept.values.size());
    for (std::size_t i = 0, next = 0; i < x.values.size(); ++i) {
      if (mask.values[i] != 0.0L) x.values[i] = fresh.values[next++];
    }
    detail::write_selected({chosen_by(ours, our_mask), type}, upload(fresh));
    ASSERT_TRUE(identical(ours, x)) << each;
  }
}

TEST_P(Indexing, GathersAndScattersMatchALoop) {
  sampler sample;
  for (const placement how : placements_for(type)) {
    const int axis = (static_cast<int>(type) + static_cast<int>(how)) % 3;
    SCOPED_TRACE(printed(axis_case{{7, 33, 20}, axis, how}));
    host_array x = sample.varied(type, {7, 33, 20});
    const any_operand ours = placed(x, how);
    const index_t extent = x.shape[axis];
    shape spread = x.shape, one_line{1, 1, 1};
    spread[axis] = one_line[axis] = 45;
    host_array list = sample.between(dtype::int32, 45, -extent, extent - 1);
    const any_operand taken(detail::selected_on_axis(ours, upload(list), axis), type);
    list.shape = one_line;
    ASSERT_TRUE(identical(taken, taken_along(x, broadcast(list, spread), axis)));
    if (frugal() && type != dtype::float32) return;

    const host_array places = sample.between(dtype::int64, spread, -extent, extent - 1),
                     values = sample.varied(type, spread);
    const auto along_axis = [&] { return detail::selected_along_axis(ours, upload(places), axis); };
    ASSERT_TRUE(identical({along_axis(), type}, taken_along(x, places, axis)));
    detail::write_selected({along_axis(), type}, upload(values));
    const integers targets = integers_in(taken_along(download(counting<index_t>(x.shape)), places, axis));
    for (std::size_t i = 0; i < targets.size(); ++i) x.values[targets[i]] = values.values[i];
    ASSERT_TRUE(identical(ours, x));
  }
}

TEST(IndexArrays, HaveAnyIntegerType) {
  const auto x = counting(200);
  for (const dtype type : all_types()) {
    if (!is_integer(type) || (frugal() && type != dtype::uint8)) continue;
    // 199 as a byte must not count from the end, and 200 - 1 does not fit a signed one.
    const long double last = kind_of(type) == detail::kind::signed_integer ? -1 : 199;
    EXPECT_TRUE(holds({chosen_by(x, upload({type, 3, {127, last, 0}})), dtype::float32}, {127, 199, 0}))
        << name_of(type);
  }
}

TEST(IndexArrays, MixWithSlicesByNumpysRules) {
  numpy_comparison numpy;
  const auto x = counting({3, 4, 5, 6});
  const auto i = from_host({2, 0, -1}), j = from_host({1, -2}, {2, 1});
  const array<bool> rows = from_host({true, false, true, true}), plane = x(0, ellipsis, 0) % 36 < 15;
  for (const auto& [name, value] :
       {std::pair<const char*, any_operand>("x", x), {"i", i}, {"j", j}, {"rows", rows}, {"plane", plane}}) {
    numpy.let(name, value);
  }
  numpy.expect("x[:, i, j]", x(S(), i, j));
  numpy.expect("x[:, i, ::-2, j]", x(S(), i, S({}, {}, -2), j));
  numpy.expect("x[1, :, i]", x(1, S(), i));
  numpy.expect("x[1:, plane]", x(S(1, {}), plane));
  if (!frugal()) {
    numpy.expect("x[j]", x[j]);
    numpy.expect("x[:, 1, i]", x(S(), 1, i));
    numpy.expect("x[..., i]", x(ellipsis, i));
    numpy.expect("x[:, i, None, i]", x(S(), i, newaxis, i));
    numpy.expect("x[:, :, i, ..., i]", x(S(), S(), i, ellipsis, i));
    numpy.expect("x[None, i, rows, :, j]", x(newaxis, i, rows, S(), j));
    numpy.expect("x[:, i[0]]", x(S(), i(0)));
    numpy.expect("x[0][plane]", x(0)[plane]);
    numpy.expect("x[i[0] > 0]", x[i(0) > 0]);
    numpy.expect("(x * 2)[i, i + 1][:, 1]", (x * 2)(i, i + 1)(S(), 1));
    numpy.expect("np.take(x, j, axis=-2)", take(x, j, {.axis = -2}));
    numpy.expect("np.take_along_axis(x[0, 0], j.T, axis=1)", take_along_axis(x(0, 0), transpose(j)));
    numpy.expect("np.nonzero(x % 7 == 0)", stack(nonzero(x % 7 == 0)));
  }
  EXPECT_TRUE(numpy.agrees());
}

TEST(IndexArrays, WritesBroadcastAndWiden) {
  const auto x = zeros({3, 4});
  x[from_host({2, 0})] = counting<int>(4);
  x(S(1, {}), from_host({-1, 0})) = 9;
  EXPECT_TRUE(holds(x, {3, 4}, {0, 1, 2, 3, 9, 0, 0, 9, 9, 1, 2, 9}));
  x[from_host({false, true, false})] = -counting(4);
  put_along_axis(x, argmax(x, {.axis = 1, .keepdims = true}), 5);
  EXPECT_TRUE(holds(x, {3, 4}, {0, 1, 2, 5, 5, -1, -2, -3, 5, 1, 2, 9}));
}

TEST(IndexArrays, TheLastValueWinsAndAnUpdateCountsOnce) {
  constexpr index_t count = 300'000;
  const auto x = zeros(1000);
  const indices places = arange(count) % 1000;
  x[places] = counting(count);
  EXPECT_TRUE(follows(x, 1000, [](index_t i) { return count - 1000 + i; }));
  x[places] += 1;
  EXPECT_TRUE(follows(x, 1000, [](index_t i) { return count - 999 + i; }));
}

TEST(IndexArrays, AFewInALargeArrayTakeLittleMemory) {
  const auto x = zeros(1'000'000);
  const indices places = from_host<index_t>({7, -1, 7, 999'999, 3});
  EXPECT_LT(peak_bytes_of([&] { x[places] = counting(5); }), 100'000);
  EXPECT_TRUE(holds(x[places], {2, 3, 2, 3, 4}));
}

TEST(IndexArrays, MoveWholeStructs) {
  // Three words cannot be written at once, so a race between writers would mix them.
  const auto many = empty<int3>(50'000);
  for (const auto member : {&int3::x, &int3::y, &int3::z}) field(many, member) = counting<int>(50'000);
  const auto few = zeros<int3>(2);
  few[arange(50'000) % 2] = many;
  const int3 last = few[field(few, &int3::y) % 2 == 1].item();
  EXPECT_EQ((integers{last.x, last.y, last.z}), integers(3, 49'999));
}

TEST(IndexArrays, MayBeEmpty) {
  const auto x = counting({3, 3});
  const indices none;
  EXPECT_TRUE(holds(take(x, none, {.axis = 0}), {0, 3}, {}));
  EXPECT_EQ(sum(-take(x(0), none)).item(), 0);
  EXPECT_TRUE(holds(zeros({0, 3})[none], {0, 3}, {}));
  EXPECT_TRUE(holds(zeros({3, 0})[from_host({1, 2})], {2, 0}, {}));
  EXPECT_TRUE(holds(x[zeros<bool>(3)], {0, 3}, {}));
  EXPECT_TRUE(holds(nonzero(zeros({0, 3})).at(1), {}));
  x[none] = 7;
  x[x < 0] = zeros(0);
  add_at(x, none, 7);
  EXPECT_TRUE(follows(x, {3, 3}, [](index_t i) { return i; }));
}

TEST(Masks, SeveralLevelsOfTiles) {
  for (const index_t size : thorough() ? integers{(1 << 21) + 1, 1 << 22, 9'000'001} : integers{2'200'001}) {
    const std::vector<float> values = random_numbers<float>(size, 1000);
    std::vector<float> kept;
    std::ranges::copy_if(values, std::back_inserter(kept), [](float value) { return value > 300; });
    const auto x = from_host(values);
    EXPECT_TRUE(follows(x[x > 300], kept.size(), [&](index_t i) { return kept[i]; }));
    EXPECT_TRUE(follows(x[x > -1], size, [&](index_t i) { return values[i]; }));
    EXPECT_EQ(x[x > 1000].size(), 0);
  }
}

TEST(IndexFusion, WritingANumberThroughAMaskIsOneKernel) {
  const array<float> x = counting(100'000) - 50'000;
  EXPECT_EQ(peak_bytes_of([&] { EXPECT_EQ(steps_of([&] { x[x < 0] = 0; }), 1); }), 0);
  EXPECT_EQ(peak_bytes_of([&] { EXPECT_EQ(steps_of([&] { x[x > 10] *= 2; }), 1); }), 0);
  EXPECT_TRUE(
      follows(x, 100'000, [](index_t i) { return std::max<index_t>(i - 50'000, 0) * (i > 50'010 ? 2 : 1); }));
}

TEST(IndexFusion, ReadingThroughAMaskIsOneKernel) {
  const auto x = counting(100'000);
  array<float> kept;
  EXPECT_EQ(steps_of([&] { kept = x[x > 50'000]; }), 1);
  const auto named = x[x > 50'000];
  eval(named).fill(0);
  EXPECT_TRUE(array_equal(named, kept)) << "a result is not shared with a live selection";
}

TEST(IndexFusion, AGatherRunsInItsUser) {
  const auto table = counting(100);
  const auto places = counting<int>({50, 40});
  const auto mapped = [&] { return table[places % 100] * 2 + 1; };
  const auto reduced = [&] { return sum(table[places % 100], {.axis = 1}); };
  EXPECT_TRUE(is_one_kernel(mapped));
  EXPECT_TRUE(is_one_kernel(reduced));
  EXPECT_TRUE(follows(mapped(), {50, 40}, [](index_t i) { return i % 100 * 2 + 1; }));
  EXPECT_TRUE(holds(eval(reduced())(S(3)), {780, 2380, 1980}));
}

TEST(IndexOverlap, ActsAsIfEveryInputWereReadFirst) {
  constexpr index_t count = 100'003;
  const auto next = [](index_t i) { return (i * 7919 + 1) % count; };
  const indices p = (arange(count) * 7919 + 1) % count, x = arange(count);
  x.assign(x[p]);
  EXPECT_TRUE(follows(x, count, next));
  x[p] = x;
  EXPECT_TRUE(follows(x, count, [](index_t i) { return i; }));
  x[p] = x[flip(p)];
  EXPECT_TRUE(follows(x[p], count, [&](index_t i) { return next(count - 1 - i); }));
  x.assign(p);
  x.assign(x[x]);
  EXPECT_TRUE(follows(x, count, [&](index_t i) { return next(next(i)); }));
  x.assign(p);
  x[x] = arange(count);
  EXPECT_TRUE(follows(x[p], count, [](index_t i) { return i; })) << "the inverse";
}

TEST(IndexOverlap, AMaskIsReadBeforeItsArrayIsWritten) {
  const auto x = counting(100'000);
  x[flip(x) < 60'000] = -1;
  EXPECT_TRUE(follows(x, 100'000, [](index_t i) { return i < 40'000 ? i : -1; }));
  x[x < 0] = x(S(60'000));
  EXPECT_TRUE(follows(x, 100'000, [](index_t i) { return i < 80'000 ? i % 40'000 : -1; }));
}

TEST(LiveSelections, KeepTheValuesTheyWereWrittenWith) {
  const auto x = counting(5);
  const auto places = from_host({4, 0, 2});
  const auto mask = from_host({true, false, false, true, false});
  const auto gathered = x[places], masked = x[mask], filtered = x[x > 2];
  const expr<float> doubled = take(x, places) * 2, whole = x + 0;
  places.fill(1);
  mask.fill(true);
  x[places] = 50;
  add_at(x, places, 1);
  x[x < 4] = -1;
  EXPECT_TRUE(holds(gathered, {4, 0, 2}));
  EXPECT_TRUE(holds(masked, {0, 3}));
  EXPECT_TRUE(holds(filtered, {3, 4}));
  EXPECT_TRUE(holds(doubled, {8, 0, 4}));
  EXPECT_TRUE(holds(whole, {0, 1, 2, 3, 4}));
  EXPECT_TRUE(holds(x, {-1, 53, -1, -1, 4}));
}

TEST(LiveSelections, ANamedOneIsRebound) {
  const auto x = counting(3);
  auto named = x[from_host({2, 1})];
  named = named * 10;
  EXPECT_TRUE(holds(named, {20, 10}));
  EXPECT_TRUE(holds(x, {0, 1, 2}));
}

TEST(Masks, NeedMemoryOnlyForWhatTheyKeep) {
  const auto x = counting(1 << 20);
  const memory_pool pool;
  synchronize();
  pool.set_limit(pool.statistics().bytes_used + (1 << 20));
  const array<float> few = x[x < 3], none = x[x < 0];
  pool.set_limit({});
  EXPECT_EQ(printed(few), "[0. 1. 2.]");
  EXPECT_EQ(none.size(), 0);
}

TEST(BadInput, AnIndexOutOfRangeWritesNothingForIt) {
  const auto guarded = zeros(64 + 17 + 64);
  const array<float> x = guarded(S(64, -64));
  for (const index_t bad : integers{17, -18, 60, -70, (index_t{1} << 32) + 3, INT64_MAX, INT64_MIN}) {
    const indices places = from_host<index_t>({0, bad, 0});
    const std::string value = std::to_string(bad);
    EXPECT_BAD_INDEX(eval(x[places]), value, "17");
    EXPECT_BAD_INDEX(x[places] = 1, value, "17");
    EXPECT_BAD_INDEX(x[places] = counting(3), value, "17");
    EXPECT_BAD_INDEX(add_at(x, places, 1), value, "17");
    x(0) = 0;
    ASSERT_TRUE(follows(guarded, guarded.shape(), [](index_t) { return 0; })) << bad;
  }
}

TEST(BadInput, EachAxisChecksItsOwnIndices) {
  // In the flattened array these would be in range.
  const auto x = zeros({13, 11});
  const auto one = from_host({1}), twelve = from_host({12});
  EXPECT_BAD_INDEX(x(one, twelve) = 5, "12", "11");
  EXPECT_BAD_INDEX(put_along_axis(x(S(2)), reshape(twelve, {1, 1}), 5), "12", "11");
  EXPECT_TRUE(follows(x, {13, 11}, [](index_t) { return 0; }));
  EXPECT_BAD_INDEX(sum(take(x, twelve, {.axis = 1})).item(), "12", "11");
  EXPECT_BAD_INDEX(eval(x[from_host({UINT64_MAX})]), "13");
  EXPECT_BAD_INDEX(eval(zeros(0)[one]), "0");
  EXPECT_EQ(x(twelve, one).item(), 0) << "the device goes on";
}

TEST(BadInput, AnIndexThatAllElementsShare) {
  const auto x = counting({3, 5000});
  EXPECT_TRUE(follows(x[from_host({-2})] + 1, {1, 5000}, [](index_t i) { return 5001 + i; }));
  EXPECT_BAD_INDEX(eval(x[from_host({3})] + 1), "holds 3", "extent 3");
  EXPECT_BAD_INDEX(eval(x[from_host({index_t{1} << 32})] * x), "4294967296");
}

TEST(BadInput, MasksAndValuesOfTheWrongShape) {
  EXPECT_REFUSED(shape_error, nonzero(full({}, 1)), "nonzero", "shape ()");
  EXPECT_REFUSED(index_error, eval(zeros({2, 3})(S(), from_host({true, false}))), "(2,)", "(3,)");
  const auto x = counting({2, 3});
  const auto two = from_host({0, 1}), three = from_host({0, 1, 2});
  EXPECT_REFUSED(error, x[three > 0], "(3,)", "(2, 3)");
  EXPECT_REFUSED(error, x[ones<bool>({2, 1})] = 7, "(2, 1)", "(2, 3)");
  EXPECT_REFUSED(error, x[ones<bool>({2, 3, 1})] = 7, "(2, 3)");
  EXPECT_REFUSED(shape_error, x[x > 1] = three, "(3,)", "4");
  EXPECT_REFUSED(shape_error, x[two] = two, "(2,)", "(2, 3)");
  EXPECT_REFUSED(shape_error, add_at(x, two, two), "(2,)", "(2, 3)");
  EXPECT_REFUSED(error, x(two, three), "(2,)", "(3,)");
  EXPECT_REFUSED(index_error, x(two, two, two), "3", "(2, 3)");
  EXPECT_REFUSED(index_error, x(two, 5), "5", "3");
  EXPECT_REFUSED(shape_error, take(x, two), "axis", "(2, 3)");
  EXPECT_REFUSED(shape_error, take_along_axis(x, two), "(2,)", "(2, 3)");
  EXPECT_REFUSED(shape_error, x[zeros<int>({1, 1, 1, 1, 1, 1, 1, 1})], "9");
  EXPECT_REFUSED(error, broadcast_to(x, {4, 2, 3})[two] = 7, "broadcast");
  EXPECT_TRUE(holds(x, {2, 3}, {0, 1, 2, 3, 4, 5}));
}

}  // namespace
}  // namespace cupric::test
