// Creating, viewing, copying and printing arrays.
#include <array>

#include "support/checks.hpp"

namespace cupric::test {
namespace {

TEST(Creation, FillsWithTheValue) {
  EXPECT_TRUE(holds(cu::zeros(3), {0, 0, 0}));
  EXPECT_TRUE(holds(cu::ones<int>({2, 1}), {2, 1}, {1, 1}));
  EXPECT_TRUE(holds(cu::ones<bool>(2), {1, 1}));
  EXPECT_TRUE(holds(cu::ones<half>(2), {1, 1}));
  EXPECT_TRUE(holds(cu::full({}, 2.5), {}, {2.5}));
  EXPECT_TRUE(holds(cu::full<std::int8_t>(3, -128), {-128, -128, -128}));
  EXPECT_TRUE(holds(cu::full(1, std::complex(1.0, -2.0)), {number(1, -2)}));
}

TEST(Creation, LikeFormsTakeTheShape) {
  const auto x = cu::transpose(counting<int>({1, 2})) + 1;
  EXPECT_EQ(cu::empty_like(x).shape(), shape(2, 1));
  EXPECT_TRUE(holds(cu::zeros_like(x), {2, 1}, {0, 0}));
  EXPECT_TRUE(holds(cu::ones_like(x), {2, 1}, {1, 1}));
  EXPECT_TRUE(holds(cu::full_like<float>(x, 0.5), {2, 1}, {0.5, 0.5}));
}

TEST(Creation, ShapesTakeAnyIntegers) {
  const auto x = cu::empty({std::size_t{2}, 3, std::uint8_t{4}});
  EXPECT_EQ(x.shape(), shape(std::vector<short>{2, 3, 4}));
  EXPECT_EQ(x.shape()[-1], 4);
  EXPECT_EQ(x.size(), 24);
  EXPECT_EQ(x.ndim(), 3);
  EXPECT_EQ(cu::empty({1, 2, 1, 2, 1, 2, 1, 2}).ndim(), 8);
}

TEST(Creation, Arange) {
  EXPECT_TRUE(holds(cu::arange(4), {0, 1, 2, 3}));
  EXPECT_TRUE(holds(cu::arange(5, -2, -3), {5, 2, -1}));
  EXPECT_TRUE(holds(cu::arange(1.0, 2.0, 0.25), {1, 1.25, 1.5, 1.75}));
  EXPECT_TRUE(holds(cu::arange<float>(3), {0, 1, 2}));
  EXPECT_TRUE(holds(cu::arange(3, 3), {}));
  EXPECT_TRUE(holds(cu::arange(3, 0), {}));
  EXPECT_TRUE(holds(cu::arange(INT64_MAX - 2, INT64_MAX), {INT64_MAX - 2, INT64_MAX - 1}));
  EXPECT_TRUE(holds(cu::arange(INT64_MIN, INT64_MAX, INT64_MAX), {INT64_MIN, -1, INT64_MAX - 1}));
  EXPECT_EQ(cu::arange<std::uint8_t>(256)(-1).item(), 255);
}

TEST(Creation, Linspace) {
  EXPECT_TRUE(holds(cu::linspace(0, 1, 5), {0, 0.25, 0.5, 0.75, 1}));
  EXPECT_TRUE(holds(cu::linspace(1, 0, 4, {.endpoint = false}), {1, 0.75, 0.5, 0.25}));
  EXPECT_TRUE(holds(cu::linspace(3, 9, 1), {3}));
  EXPECT_TRUE(holds(cu::linspace(3, 9, 0), {}));
  EXPECT_EQ(cu::linspace<double>(0, 1, 50)(-1).item(), 1);
  EXPECT_TRUE(holds(cu::linspace<std::complex<float>>(0, std::complex(2.0f, 4.0f), 3),
                    {0, number(1, 2), number(2, 4)}));
}

TEST(Creation, Eye) {
  EXPECT_TRUE(holds(cu::eye(2), {2, 2}, {1, 0, 0, 1}));
  EXPECT_TRUE(holds(cu::eye(2, 3, {.k = 1}), {2, 3}, {0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(holds(cu::eye<int>(3, 2, {.k = -2}), {3, 2}, {0, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(holds(cu::eye(2, {.k = INT64_MIN}), {2, 2}, {0, 0, 0, 0}));
}

TEST(HostCopies, TakeAnyContiguousRange) {
  const short plain[] = {1, 2, 3, 4};
  EXPECT_TRUE(holds(cu::from_host(plain, {-1, 2}), {2, 2}, {1, 2, 3, 4}));
  EXPECT_TRUE(holds(cu::from_host(std::array{1.5, 2.5}), {1.5, 2.5}));
  const std::vector<bool> flags{true, false, true};
  EXPECT_EQ(cu::from_host(flags).to_vector(), flags);
}

TEST(HostCopies, DoNotDependOnTheHostMemoryAfterwards) {
  std::vector<float> host(1 << 20, 1);
  const auto a = cu::from_host(host), b = cu::empty(host.size());
  b.copy_from(host);
  host.assign(host.size(), 2);
  EXPECT_TRUE(follows(a + b, host.size(), [](auto) { return 2; }));
}

TEST(HostCopies, TouchOnlyTheViewedElements) {
  const auto x = cu::zeros({3, 4});
  x(S({}, {}, -2), S(1, {}, 2)).copy_from(std::vector<float>{1, 2, 3, 4});
  EXPECT_TRUE(holds(x, {3, 4}, {0, 3, 0, 4, 0, 0, 0, 0, 0, 1, 0, 2}));
  std::vector<float> column(3);
  x(S(), 1).copy_to(column);
  EXPECT_EQ(column, (std::vector<float>{3, 0, 1}));
}

TEST(HostCopies, ItemTakesOneElementOfAnyRank) {
  const auto x = counting({2, 3});
  EXPECT_EQ(x(1, 2).item(), 5);
  EXPECT_EQ(x(S(1, 2), S(1, 2), newaxis).item(), 4);
  EXPECT_EQ((x * 2)(-1, 0).item(), 6);
}

TEST(Handles, ShareUntilCopied) {
  const auto a = counting(3);
  array<float> shared = a;
  const auto separate = cu::copy(a);
  shared.fill(7);
  shared = cu::zeros(1);
  EXPECT_TRUE(holds(a, {7, 7, 7}));
  EXPECT_TRUE(holds(separate, {0, 1, 2}));
  EXPECT_TRUE(holds(shared, {0}));
}

TEST(Handles, AViewOutlivesItsArray) {
  const array<float> row = counting({2, 3})(1);
  const auto reuse = cu::zeros({2, 3});
  EXPECT_TRUE(holds(row, {3, 4, 5}));
}

TEST(Handles, DefaultToAnEmptyArray) {
  const array<int> none;
  EXPECT_TRUE(holds(none, {}));
  EXPECT_TRUE(holds(expr<int>() + none, {}));
  EXPECT_EQ(cu::sum(none).item(), 0);
}

TEST(Slices, FollowPython) {
  const auto x = counting(6);
  const std::pair<S, std::vector<number>> cases[] = {{S(2), {0, 1}},
                                                     {S(1, -1, 2), {1, 3}},
                                                     {S(-2, {}), {4, 5}},
                                                     {S(-99, 99, 4), {0, 4}},
                                                     {S({}, {}, -2), {5, 3, 1}},
                                                     {S(99, -99, -5), {5, 0}},
                                                     {S(3, 0, -1), {3, 2, 1}},
                                                     {S(4, 2), {}},
                                                     {S(2, 4, -1), {}},
                                                     {S(6, {}), {}},
                                                     {S(1, {}, INT64_MAX), {1}},
                                                     {S({}, {}, INT64_MIN), {5}},
                                                     {S(INT64_MIN, INT64_MAX, 5), {0, 5}}};
  for (const auto& [range, want] : cases) {
    EXPECT_TRUE(holds(x(range), want));
    EXPECT_TRUE(holds((x + 0)(range), want));
  }
}

TEST(Slices, MixWithIntegersNewaxisAndEllipsis) {
  const auto x = counting({2, 3, 2});
  EXPECT_TRUE(holds(x(1), {3, 2}, {6, 7, 8, 9, 10, 11}));
  EXPECT_TRUE(holds(x(ellipsis, -1), {2, 3}, {1, 3, 5, 7, 9, 11}));
  EXPECT_TRUE(holds(x(newaxis, 0, ellipsis, newaxis, 1), {1, 3, 1}, {1, 3, 5}));
  EXPECT_TRUE(holds(x(1, ellipsis, 2, 0), {}, {10}));
  EXPECT_TRUE(holds((x + 1)(S(), 1U, newaxis), {2, 1, 2}, {3, 4, 9, 10}));
}

TEST(Slices, WriteThroughWhenAssigned) {
  const auto x = cu::zeros({3, 2});
  x(0) = 5;
  x(S(1, {}), 1) = cu::from_host({1, 2});
  x(S(), 0) = x(S(), 1);
  x(2) += 10;
  const auto row = x(1);
  row.assign(-row);
  EXPECT_TRUE(holds(x, {3, 2}, {5, 5, -1, -1, 12, 12}));
}

TEST(Slices, AtAnyOffsetActAsACopyDoes) {
  for (const dtype type : {dtype::uint8, dtype::bfloat16, dtype::float32, dtype::float64}) {
    const host_array all = converted(download(counting(1025 + 16)), type);
    for (const int offset : {1, 2, 3, 4, 8, 16}) {
      const any_operand storage = upload(all), part = subscripted(storage, 0, S(offset, offset + 1025));
      const host_array want = reference(operation::square, {sliced(all, 0, offset, 1, 1025)});
      EXPECT_TRUE(same(download(applied(operation::square, type, {part})), want)) << offset;

      assign_together({part}, {applied(operation::square, type, {part})});
      host_array written = all;
      std::copy(want.values.begin(), want.values.end(), written.values.begin() + offset);
      EXPECT_TRUE(same(download(storage), written)) << offset;
    }
  }
}

TEST(Rearranging, GivesNumpysResults) {
  const auto x = counting({2, 1, 3});
  EXPECT_TRUE(holds(cu::reshape(x, {3, -1}), {3, 2}, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(holds(cu::transpose(x), {3, 1, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(cu::permute_dims(x, {1, -1, 0}), {1, 3, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(cu::flip(x), {2, 1, 3}, {5, 4, 3, 2, 1, 0}));
  EXPECT_TRUE(holds(cu::flip(x + 0, {.axis = -1}), {2, 1, 3}, {2, 1, 0, 5, 4, 3}));
  EXPECT_TRUE(holds(cu::broadcast_to(x(1), {2, 3}), {2, 3}, {3, 4, 5, 3, 4, 5}));
  EXPECT_EQ(cu::squeeze(x(newaxis)).shape(), shape(2, 3));
  EXPECT_EQ(cu::squeeze(x(newaxis), 2).shape(), shape(1, 2, 3));
  EXPECT_EQ(cu::expand_dims(x).shape(), shape(1, 2, 1, 3));
  EXPECT_EQ(cu::expand_dims(x, -1).shape(), shape(2, 1, 3, 1));
  EXPECT_EQ(cu::expand_dims(x, {.axis = {0, 4}}).shape(), shape(1, 2, 1, 3, 1));
}

TEST(Rearranging, SharesTheData) {
  const auto x = cu::zeros({2, 4});
  cu::reshape(x, 8)(1) = 1;
  cu::transpose(x)(2, 0) = 2;
  cu::flip(x)(0, 0) = 3;
  cu::squeeze(cu::expand_dims(x))(1, 0) = 4;
  cu::reshape(x(S(), S({}, {}, 2)), 4)(3) = 5;
  EXPECT_TRUE(holds(x, {2, 4}, {0, 1, 2, 0, 4, 0, 5, 3}));
}

TEST(Rearranging, ReshapeCopiesWhatStridesCannotExpress) {
  const auto x = counting({2, 3});
  const auto flat = cu::reshape(cu::transpose(x), -1);
  x.fill(0);
  EXPECT_TRUE(holds(flat, {0, 3, 1, 4, 2, 5}));
}

TEST(Rearranging, EightAxesThatDoNotMerge) {
  const auto x = counting({2, 2, 2, 2, 2, 2, 2, 2});
  EXPECT_TRUE(follows(x + cu::transpose(x), x.shape(), [](std::int64_t i) {
    std::int64_t reversed = 0;
    for (int bit = 0; bit < 8; ++bit) reversed |= (i >> bit & 1) << (7 - bit);
    return i + reversed;
  }));
}

TEST(EmptyArrays, WorkEverywhere) {
  const auto x = cu::zeros({0, 3});
  x.fill(1);
  x += counting(3);
  x.copy_from({});
  EXPECT_TRUE(holds(cu::copy(-x), {0, 3}, {}));
  EXPECT_TRUE(holds(cu::flip(cu::transpose(x)), {3, 0}, {}));
  EXPECT_TRUE(holds(cu::reshape(x, {5, 0, 2}), {5, 0, 2}, {}));
  EXPECT_TRUE(holds(x(S(), 2), {}));
  EXPECT_TRUE(holds(cu::broadcast_to(counting(1), 0), {}));
  EXPECT_TRUE(holds(cu::from_host(std::vector<int>()).to(device::cpu()), {}));
  EXPECT_TRUE(holds(cu::eye(0), {0, 0}, {}));
  EXPECT_EQ(cu::borrow(x).size(), 0);
}

TEST(Borrowing, DescribesTheLayout) {
  const auto x = counting({4, 6});
  const auto whole = cu::borrow_const(x);
  const auto part = cu::borrow_const<float>(x(S(3, {}, -1), S(2, {}, 2)));
  EXPECT_TRUE(whole.is_contiguous());
  EXPECT_FALSE(part.is_contiguous());
  EXPECT_EQ(part.shape(), shape(4, 2));
  EXPECT_EQ(part.strides(), strides(-6, 2));
  EXPECT_EQ(part.data() - whole.data(), 20);
  EXPECT_EQ(part.device(), current_device());
  EXPECT_EQ(part.stream() == nullptr, current_device().is_cpu());
}

TEST(Borrowing, OnTheCpuGivesHostMemory) {
  const auto x = counting(3).to(device::cpu());
  const auto before = x + 1;
  cu::borrow(x).data()[1] = 9;
  EXPECT_TRUE(holds(x, {0, 9, 2}));
  EXPECT_TRUE(holds(before, {1, 2, 3}));
}

TEST(Borrowing, StorageNeverMoves) {
  const auto x = counting({8, 8});
  const float* first = cu::borrow(x).data();
  const auto reader = x * 2;
  x.assign(cu::transpose(x));
  EXPECT_EQ(cu::borrow(x).data(), first);
}

// The expected text is what NumPy 2 prints for the same arrays.
TEST(Printing, IntegersAndBools) {
  EXPECT_EQ(printed(cu::from_host({-1, 10, 200})), "[ -1  10 200]");
  EXPECT_EQ(printed(cu::from_host<std::uint8_t>({65, 7})), "[65  7]");
  EXPECT_EQ(printed(cu::from_host({INT64_MIN, INT64_MAX})), "[-9223372036854775808  9223372036854775807]");
  EXPECT_EQ(printed(cu::from_host({true, false})), "[ True False]");
  EXPECT_EQ(printed(cu::from_host({true, true})), "[ True  True]");
}

TEST(Printing, Floats) {
  EXPECT_EQ(printed(counting(3)), "[0. 1. 2.]");
  EXPECT_EQ(printed(cu::from_host({-0.0, 0.0})), "[-0.  0.]");
  EXPECT_EQ(printed(cu::from_host({0.1f, -2.25f, 30.0f})), "[ 0.1  -2.25 30.  ]");
  EXPECT_EQ(printed(cu::from_host({1.0 / 3, 2.0 / 3})), "[0.33333333 0.66666667]");
  EXPECT_EQ(printed(cu::from_host({1.0f / 3, 2.0f / 3})), "[0.33333334 0.6666667 ]");
  EXPECT_EQ(printed(cu::from_host({1.5f, NAN, INFINITY, -INFINITY})), "[ 1.5  nan  inf -inf]");
  EXPECT_EQ(printed(cu::from_host({1e-5f, 1.0f})), "[1.e-05 1.e+00]");
  EXPECT_EQ(printed(cu::from_host({1.5e10, 2.0})), "[1.5e+10 2.0e+00]");
  EXPECT_EQ(printed(cu::from_host({1.0, 2000.5})), "[1.0000e+00 2.0005e+03]");
  EXPECT_EQ(printed(cu::from_host({half(0.1), half(1.5)})), "[0.1 1.5]");
  EXPECT_EQ(printed(cu::from_host({std::complex(1.0, 2.0), std::complex(-0.5, -1.25)})),
            "[ 1. +2.j   -0.5-1.25j]");
}

TEST(Printing, EveryRank) {
  EXPECT_EQ(printed(cu::from_host({std::complex<double>(1, -2.5)}, {})), "(1-2.5j)");
  EXPECT_EQ(printed(cu::from_host({std::complex<double>(0, 2)}, {})), "2j");
  EXPECT_EQ(printed(cu::from_host({3}, {})), "3");
  EXPECT_EQ(printed(cu::from_host({2.0f}, {})), "2.0");
  EXPECT_EQ(printed(cu::from_host({true}, {})), "True");
  EXPECT_EQ(printed(cu::zeros({0, 3})), "[]");
  EXPECT_EQ(printed(cu::transpose(counting<int>({2, 3})) + 0), "[[0 3]\n [1 4]\n [2 5]]");
  EXPECT_EQ(printed(counting<int>({2, 2, 2})), "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]");
}

TEST(Printing, WrapsAndElides) {
  EXPECT_EQ(printed(counting<int>(30)),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25 26 27 28 29]");
  EXPECT_EQ(printed(counting(1000)).find("..."), std::string::npos);
  EXPECT_EQ(printed(counting(1001)), "[   0.    1.    2. ...  998.  999. 1000.]");
  EXPECT_EQ(printed(counting<int>({400, 3})),
            "[[   0    1    2]\n [   3    4    5]\n [   6    7    8]\n ...\n"
            " [1191 1192 1193]\n [1194 1195 1196]\n [1197 1198 1199]]");
  EXPECT_EQ(printed(counting<int>({100, 100})),
            "[[   0    1    2 ...   97   98   99]\n [ 100  101  102 ...  197  198  199]\n"
            " [ 200  201  202 ...  297  298  299]\n ...\n [9700 9701 9702 ... 9797 9798 9799]\n"
            " [9800 9801 9802 ... 9897 9898 9899]\n [9900 9901 9902 ... 9997 9998 9999]]");
}

TEST(Printing, ReadsOnlyWhatItShows) {
  EXPECT_EQ(printed(cu::broadcast_to(cu::from_host({7}), std::int64_t{1} << 44)), "[7 7 7 ... 7 7 7]");
}

TEST(Printing, ShapesAndDevices) {
  EXPECT_EQ(printed(shape()) + printed(shape(3)) + printed(shape(3, 4)), "()(3,)(3, 4)");
  EXPECT_EQ(printed(device::cpu()), "cpu");
  EXPECT_EQ(printed(compute_capability{9, 0}), "9.0");
}

}  // namespace
}  // namespace cupric::test
