#include <cupric/io.hpp>
#include <random>
#include <thread>

#include "ops/routines/dense_reference.hpp"
#include "ops/routines/hiding.hpp"
#include "support/python.hpp"

namespace cupric::test {
namespace {

testing::AssertionResult multiplies(dtype type, const shape& of_a, const shape& of_b,
                                    placing left = placing::row_major, placing right = placing::row_major) {
  const host_array a = small_numbers(type, of_a, 1), b = small_numbers(type, of_b, 2);
  host_array want = host_product(a, b);
  if (!is_floating(type)) {
    // Unsigned operands wrapped on the way in, so only the low bits of their products are exact here.
    want = host_product(small_numbers(type == dtype::boolean ? type : dtype::int64, of_a, 1),
                        small_numbers(type == dtype::boolean ? type : dtype::int64, of_b, 2));
  }
  want.type = is_complex(type) ? dtype::complex128 : dtype::int64;
  const any_operand got(detail::matrix_product(placed(a, left), placed(b, right), type, {}), type);
  host_array values = download(got);
  // The sign of a zero depends on the order of the sum.
  for (number& value : values.values) value += number(0, 0);
  return same(values, converted(want, type)) << " for " << of_a << " times " << of_b << ", placed "
                                             << static_cast<int>(left) << " and " << static_cast<int>(right);
}

class Matmul : public testing::TestWithParam<dtype> {};
INSTANTIATE_TEST_SUITE_P(, Matmul, testing::ValuesIn(all_types()), type_test_name);

TEST_P(Matmul, TakesEveryType) { EXPECT_TRUE(multiplies(GetParam(), {67, 19}, {19, 9})); }

template <class T>
void multiply_by_own_transpose() {
  const array<T> whole = cu::astype<T>(cu::reshape(cu::arange(90 * 131) * 7 % 11 - 5, {90, 131}));
  const auto agrees = [](const array<T>& a, const array<T>& b) {
    return cu::array_equal(cu::eval(cu::matmul(a, cu::transpose(b))),
                           cu::sum(a(S(), newaxis) * b, {.axis = -1}));
  };
  const array<T> part = whole(S(1, 82), S(3, 70)), square = whole(S(67), S(67));
  EXPECT_TRUE(agrees(part, part));
  EXPECT_TRUE(agrees(cu::transpose(whole), cu::transpose(whole)));
  // These start at one address, but their products are not symmetric.
  EXPECT_TRUE(agrees(square, cu::transpose(square)));
  EXPECT_TRUE(agrees(whole, whole(S(70))));
}

TEST(Products, TakeAMatrixAndItsOwnTranspose) {
  multiply_by_own_transpose<float>();
  multiply_by_own_transpose<std::complex<double>>();
}

/// Random ranks, extents, broadcasts and strides.
void multiply_at_random(dtype type, int cases) {
  std::mt19937 source(7);
  const auto pick = [&](std::initializer_list<int> choices) {
    return choices.begin()[source() % choices.size()];
  };
  for (int round = 0; round < cases; ++round) {
    shape a, b;
    for (int axes = pick({0, 0, 1, 1, 2, 3}); axes > 0; --axes) {
      const int extent = pick({2, 3}), kind = pick({0, 0, 1, 2});
      if (kind != 1 || !a.empty()) a.push_back(kind == 1 ? 1 : extent);
      if (kind != 2 || !b.empty()) b.push_back(kind == 2 ? 1 : extent);
    }
    // A GPU gives only the deepest to a library.
    const int depth = pick({1, 3, 8, 17, 1100, 1101});
    if (!a.empty() || pick({0, 1, 1})) a.push_back(pick({1, 2, 5, 8}));
    a.push_back(depth);
    b.push_back(depth);
    if (b.size() > 1 || pick({0, 1, 1})) b.push_back(pick({1, 3, 6, 8}));
    ASSERT_TRUE(multiplies(type, a, b, all_placings[source() % 5], all_placings[source() % 5]));
  }
}

TEST(Products, TakeAnyShapesAndStrides) {
  multiply_at_random(dtype::float32, case_count(uses_gpu() ? 400 : 40));
}

TEST_P(Matmul, TakesAnyShapesAndStridesOnAGpu) {
  if (!uses_gpu()) GTEST_SKIP() << "needs a GPU";
  multiply_at_random(GetParam(), case_count(12));
}

/// Each size of tile, with ragged edges, a batch, and operands in either order.
void multiply_across_tiles(dtype type) {
  EXPECT_TRUE(multiplies(type, {2, 1, 70, 9}, {3, 9, 66}, placing::column_major, placing::strided));
  const array<int> a = cu::reshape(cu::arange<int>(1500 * 21) % 5 - 2, {1500, 21}),
                   b = cu::reshape(cu::arange<int>(1411 * 21) % 3 - 1, {1411, 21});
  const any_operand c(detail::matrix_product(any_operand(a), any_operand(cu::transpose(b)), type, {}), type);
  const auto got = detail::access::make<expr<int>>(detail::convert(c, dtype::int32));
  EXPECT_TRUE(cu::array_equal(got, cu::sum(a(S(), newaxis) * b, {.axis = -1})));
}

TEST(Products, CrossTheEdgesOfTiles) { multiply_across_tiles(dtype::int32); }

TEST(Products, TakeEachKindOfBatch) {
  EXPECT_TRUE(multiplies(dtype::int32, {2, 9, 70}, {70, 8}, placing::column_major));
  EXPECT_TRUE(multiplies(dtype::float32, {300, 3, 3}, {300, 3, 2}));
  EXPECT_TRUE(multiplies(dtype::float32, {6, 1, 5, 7}, {7, 7, 6}));
  const shape alternating{2, 1, 2, 1, 2, 1, 5, 2}, other{2, 1, 2, 1, 2, 2, 5};
  EXPECT_TRUE(multiplies(dtype::float32, alternating, other));
  EXPECT_TRUE(multiplies(dtype::int32, alternating, other));
}

TEST(Products, PassViewsToTheLibraryWithoutACopy) {
  const auto x = counting({4, 48, 48});
  const auto w = x(0);
  EXPECT_EQ(steps_of([&] {
              static_cast<void>(cu::matmul(cu::transpose(w), w));
              static_cast<void>(cu::matmul(w(S(1, 39), S(3, 18)), w(S(0, 30, 2))));
              static_cast<void>(cu::matmul(x(S({}, {}, 2)), cu::broadcast_to(w, {2, 48, 48})));
            }),
            0);
  // A small product with a vector is itself a step.
  EXPECT_EQ(steps_of([&] { static_cast<void>(cu::matmul(w, w(S(), 3))), cu::synchronize(); }), 1);
}

TEST(Products, NameTheirRoute) {
  const auto x = counting({24, 24});
  EXPECT_TRUE(mentions(routines_run_by([&] { static_cast<void>(cu::matmul(x, x)); }),
                       {uses_gpu() ? "matmul (cuBLAS)" : "matmul (BLAS)"}));
  if (!uses_gpu()) return;
  const auto whole = counting<int>({24, 24});
  EXPECT_TRUE(
      mentions(routines_run_by([&] { static_cast<void>(cu::matmul(whole, whole)); }), {"matmul_tiled"}));
  const auto tiny = counting({6, 6});
  EXPECT_EQ(steps_of([&] { static_cast<void>(cu::eval(cu::matmul(tiny, tiny) + tiny)); }), 1);
}

TEST(Products, PromoteAndTakeExpressions) {
  const array<double> c = cu::matmul(counting<int>({2, 2}) + 1, counting<double>({2, 2}));
  EXPECT_TRUE(holds(c, {2, 2}, {4, 7, 8, 15}));
  EXPECT_TRUE(holds(cu::matmul(counting(3), counting(3)), {}, {5}));
}

TEST(Products, OfNoElementsAreZeroOrEmpty) {
  EXPECT_TRUE(holds(cu::matmul(cu::empty({2, 0}), cu::empty({0, 2})), {2, 2}, {0, 0, 0, 0}));
  EXPECT_EQ(cu::matmul(cu::empty({0, 3, 2}), cu::empty({2, 4})).shape(), shape(0, 3, 4));
  EXPECT_TRUE(holds(cu::einsum("ij,jk", cu::empty({1, 0}), cu::empty({0, 2})), {1, 2}, {0, 0}));
  EXPECT_TRUE(holds(cu::einsum("ii", cu::empty({0, 0})), {}, {0}));
}

TEST(Products, OfOnesAssignedToThemselves) {
  const auto x = cu::ones({2, 999, 999});
  x.assign(cu::matmul(x, x));
  EXPECT_TRUE(cu::all(x == 999).item());
}

TEST(Products, OfAViewWithNoUnitStride) {
  EXPECT_TRUE(multiplies(dtype::float32, {3, 2}, {2, 10}, placing::strided));
}

TEST(Products, OfShortFloatsAccumulateInFloat) {
  // A running sum in either type would stop at 2,048 or at 256.
  const auto ones = cu::ones({8, 8192});
  const array<half> halves = cu::astype<half>(ones);
  const array<bfloat16> brains = cu::astype<bfloat16>(ones);
  EXPECT_EQ(cu::matmul(halves, cu::transpose(halves))(7, 7).item(), 8192);
  EXPECT_EQ(cu::matmul(brains, cu::transpose(brains))(7, 7).item(), 8192);
  EXPECT_EQ(cu::vecdot(brains, brains)(7).item(), 8192);
}

TEST(Products, UseTf32OnlyWhenAsked) {
  const auto x = cu::full({512, 512}, 1 + 0x1p-20f), one = cu::eye(512);
  EXPECT_EQ(cu::matmul(x, one)(5, 7).item(), 1 + 0x1p-20f);
  const bool rounds = current_device().capability().major >= 8;
  EXPECT_EQ(cu::matmul(x, one, {.tf32 = true})(5, 7).item(), rounds ? 1 : 1 + 0x1p-20f);
  EXPECT_EQ(cu::einsum("ij,jk", {.tf32 = true}, x, one)(5, 7).item(), rounds ? 1 : 1 + 0x1p-20f);
}

TEST(Products, InTf32TakeFactorsThatBothLieAcrossTheirLines) {
  const auto narrow = cu::eval(remainder(counting({512, 513}), 7));
  const auto wide = cu::eval(remainder(counting({512, 1024}), 11));
  const array<float> exact = cu::matmul(cu::transpose(narrow), wide);
  EXPECT_TRUE(cu::array_equal(cu::matmul(cu::transpose(narrow), wide, {.tf32 = true}), exact));
  EXPECT_TRUE(cu::array_equal(cu::matmul(cu::transpose(wide), narrow, {.tf32 = true}), cu::transpose(exact)));
}

TEST(Products, OfALargeMatrixAndAFewLinesAreExactAroundEveryEdge) {
  struct sizes {
    int lines, depth, few;
    bool is_skinny;
  };
  for (const auto [lines, depth, few, is_skinny] : {sizes{2048, 512, 2, true},
                                                    {1028, 1028, 16, true},
                                                    {8452, 516, 7, true},
                                                    {32, 40'004, 7, true},
                                                    {2044, 512, 2, false},
                                                    {4096, 508, 2, false},
                                                    {28, 40'004, 2, false},
                                                    {1028, 1028, 17, false},
                                                    {1029, 1029, 2, false},
                                                    {8196, 1024, 16, false}}) {
    SCOPED_TRACE(shape(lines, depth, few));
    const auto padded = cu::eval(remainder(counting({lines, depth + 4}), 7) - 3);
    const array<float> wide = padded(S(), S(4, {})),
                       column_major = cu::transpose(cu::copy(cu::transpose(wide)));
    const auto skinny = cu::eval(remainder(counting({depth, few}), 11) - 5);
    const auto exactly = [&](const array<float>& x) {
      return cu::sum(x(S(), S(), cu::newaxis) * skinny, {.axis = 1});
    };
    const array<float> want = exactly(wide);
    for (const array<float>& x : {wide, column_major}) {
      EXPECT_TRUE(cu::array_equal(cu::matmul(x, skinny), want));
      // racecheck cannot run cuBLAS's TF32 kernels.
      EXPECT_TRUE(cu::array_equal(cu::matmul(x, skinny, {.tf32 = is_skinny}), want));
      EXPECT_TRUE(cu::array_equal(cu::matmul(cu::copy(cu::transpose(skinny)), cu::transpose(x)),
                                  cu::transpose(want)));
      const std::string routines = routines_run_by([&] { static_cast<void>(cu::matmul(x, skinny)); });
      EXPECT_EQ(routines.find("matmul_skinny") != std::string::npos, is_skinny && uses_gpu()) << routines;
    }
    const auto misaligned = padded(S(), S(1, -3));
    EXPECT_TRUE(cu::array_equal(cu::matmul(misaligned, skinny), exactly(misaligned)));
  }
}

TEST(Products, OfAFewLinesComputeACheapExpressionAsTheyReadIt) {
  constexpr int lines = 1028, depth = 1060;
  const auto x = cu::eval(remainder(counting({lines, depth}), 7) - 3),
             row = cu::eval(remainder(counting(depth), 3)),
             column = cu::eval(remainder(counting({lines, 1}), 5));
  const auto bytes = cu::eval(cu::astype<std::int8_t>(x));
  const auto right = cu::eval(remainder(counting({depth, 5}), 11) - 5),
             left = cu::eval(remainder(counting({9, lines}), 5) - 2);
  const auto expect = [&](const std::function<expr<float>()>& written, bool fuses) {
    const array<float> whole = written();
    const array<float> want = cu::sum(whole(S(), S(), cu::newaxis) * right, {.axis = 1}),
                       want_below = cu::sum(left(S(), S(), cu::newaxis) * whole, {.axis = 1});
    const expr<float> e = written();
    for (const bool tf32 : {false, true}) {
      EXPECT_TRUE(cu::array_equal(cu::matmul(e, right, {.tf32 = tf32}), want));
      EXPECT_TRUE(cu::array_equal(cu::matmul(cu::transpose(e), cu::transpose(left), {.tf32 = tf32}),
                                  cu::transpose(want_below)));
    }
    EXPECT_TRUE(cu::array_equal(cu::matmul(left, e), want_below));
    EXPECT_EQ(steps_of([&] { static_cast<void>(cu::matmul(written(), right)), cu::synchronize(); }) == 0,
              fuses && uses_gpu());
    EXPECT_EQ(cu::explain(e).copies == 0, fuses) << "it stays an expression unless it is stored";
  };
  expect([&] { return cu::maximum(x + row, 0) * column; }, true);
  expect([&] { return cu::astype<float>(bytes) + 1; }, true);
  expect([&] { return cu::maximum(x + row, 0) * column + x(0); }, false);
  expect([&] { return x * bytes; }, false);
  expect([&] { return x - cu::max(x, {.axis = 1, .keepdims = true}); }, false);
}

/// The kernel takes the few lines as they are only if their stride is at most the large matrix's lines.
TEST(Products, OfAFewLinesTakeThemFromAWideArray) {
  constexpr int lines = 32, depth = 32'768;
  const auto x = cu::eval(remainder(counting({lines, depth}), 7) - 3);
  for (const int stride : {lines, lines + 1}) {
    const array<float> few = cu::eval(remainder(counting({depth, stride}), 11) - 5)(S(), S(1, 4));
    const array<float> want = cu::sum(x(S(), S(), cu::newaxis) * few, {.axis = 1});
    for (const bool tf32 : {false, true})
      EXPECT_TRUE(cu::array_equal(cu::matmul(x, few, {.tf32 = tf32}), want));
  }
}

TEST(Products, OfAFewLinesAreCapturedWithTheirExpression) {
  const auto x = cu::ones({2048, 512}), few = cu::ones({512, 2});
  const expr<float> older = x + 1;
  array<float> of_older, of_newer;
  const graph work = capture([&] { of_older = cu::matmul(older, few), of_newer = cu::matmul(x + 1, few); });
  x.fill(2);
  work.launch();
  EXPECT_TRUE(cu::all(of_older == 1024 && of_newer == 1536).item());
}

TEST(Products, OfAFewTermsEachAreExactAroundEveryEdge) {
  struct sizes {
    int rows, depth, columns;
    bool is_small_k;
  };
  for (const auto [rows, depth, columns, is_small_k] : {sizes{1024, 1, 1024, true},
                                                        {1029, 7, 1028, true},
                                                        {128, 10, 8196, true},
                                                        {16'385, 16, 64, true},
                                                        {1023, 4, 1024, false},
                                                        {1024, 17, 1024, false},
                                                        {1024, 4, 1026, false},
                                                        {127, 4, 9000, false},
                                                        {20'000, 4, 60, false},
                                                        {3, 4, 9000, false}}) {
    SCOPED_TRACE(shape(rows, depth, columns));
    // The rows' neighbours must not be read as padding.
    const auto padded = cu::full({rows, depth + 4}, NAN);
    const array<float> left = padded(S(), S(1, -3)), right = remainder(counting({depth, columns}), 11) - 5;
    left.assign(remainder(counting({rows, depth}), 7) - 3);
    const array<float> want = cu::sum(left(S(), S(), cu::newaxis) * right, {.axis = 1});
    const auto column_major = [](const array<float>& x) { return cu::transpose(cu::copy(cu::transpose(x))); };
    EXPECT_TRUE(cu::array_equal(cu::matmul(left, right), want));
    EXPECT_TRUE(cu::array_equal(cu::matmul(column_major(left), column_major(right)), want));
    EXPECT_TRUE(cu::array_equal(cu::matmul(cu::flip(left), cu::flip(right)), cu::flip(want)));
    const std::string routines = routines_run_by([&] { static_cast<void>(cu::matmul(left, right)); });
    EXPECT_EQ(routines.find("matmul_small_k") != std::string::npos, is_small_k && uses_gpu()) << routines;
  }
}

TEST(Products, AreOrderedBetweenThreads) {
  const auto x = cu::ones({64, 4096});
  std::vector<array<float>> results(12);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (int i = 0; i < std::ssize(results); ++i)
    threads.emplace_back([&, i] { results[i] = cu::matmul(x * i, cu::transpose(x)); });
  for (std::thread& thread : threads) thread.join();
  for (int i = 0; i < std::ssize(results); ++i) EXPECT_TRUE(cu::all(results[i] == 4096 * i).item());
}

TEST(Products, OfVectorsFuse) {
  const auto x = counting({2, 3});
  EXPECT_EQ(steps_of([&] { EXPECT_TRUE(holds(cu::vecdot(x + 1, x(1)) * 2, {52, 124})); }), 1);
  EXPECT_TRUE(holds(cu::vecdot(x, x(S(), 1), {.axis = 0}), {12, 17, 22}));
  EXPECT_TRUE(holds(cu::outer(x(1), x(S(), 1)), {3, 2}, {3, 12, 4, 16, 5, 20}));
  const auto z = cu::from_host<std::complex<float>>({{1, 2}, {0, 3}});
  EXPECT_EQ(cu::vecdot(z, z).item(), 14.0f);
}

TEST(Products, RefuseShapesThatDoNotFit) {
  const auto x = cu::empty({2, 3});
  EXPECT_REFUSED(shape_error, cu::matmul(x, x), "(2, 3) and (2, 3)", "3 and 2");
  EXPECT_REFUSED(shape_error, cu::matmul(x(0, 0), x), "()", "use *");
  EXPECT_REFUSED(shape_error, cu::matmul(cu::empty({2, 3, 3}), cu::empty({4, 3, 3})), "(2, 3, 3)",
                 "(4, 3, 3)");
  EXPECT_REFUSED(shape_error, cu::vecdot(x, cu::empty(1)), "(2, 3)", "(1,)");
  EXPECT_REFUSED(shape_error, cu::outer(x, x), "(2, 3)", "reshape");
  EXPECT_REFUSED(shape_error, cu::tensordot(x, x, {.axes = 1}), "(2, 3)", "equal extents");
  EXPECT_REFUSED(shape_error, cu::tensordot(x, x, {.axes = 3}), "0 to 2");
  EXPECT_REFUSED(shape_error, cu::tensordot(x, x, {.axes = {{0, 1}, {0}}}), "as many");
  EXPECT_THROW(static_cast<void>(cu::tensordot(x, x, {.axes = {{0, 0}, {0, 0}}})), shape_error);
}

TEST(Einsum, RefusesBadSubscripts) {
  const auto x = cu::empty({2, 3});
  EXPECT_REFUSED(shape_error, cu::einsum("ij,jk", x), "2 operands", "given 1");
  EXPECT_REFUSED(shape_error, cu::einsum("ij,jk", x, x), "j the extent 3", "(2, 3)");
  EXPECT_REFUSED(shape_error, cu::einsum("ijk", x), "\"ijk\" to shape (2, 3)");
  EXPECT_REFUSED(shape_error, cu::einsum("i", x), "one for each axis");
  EXPECT_REFUSED(shape_error, cu::einsum("ii", x), "diagonal");
  EXPECT_REFUSED(shape_error, cu::einsum("i1", x), "stray \"1\"");
  EXPECT_REFUSED(shape_error, cu::einsum("...i...", x), "stray \".\"");
  EXPECT_REFUSED(shape_error, cu::einsum("ij->i->j", x), "stray \"-\"");
  EXPECT_REFUSED(shape_error, cu::einsum("ij->k", x), "k in its result");
  EXPECT_REFUSED(shape_error, cu::einsum("ij->ii", x), "twice");
  EXPECT_REFUSED(shape_error, cu::einsum("...j->j", x), "needs one too");
}

TEST(Einsum, GivesANewArray) {
  const auto x = counting({2, 2});
  cu::einsum("ij", x).fill(7);
  EXPECT_TRUE(holds(x, {2, 2}, {0, 1, 2, 3}));
}

TEST(Einsum, MultipliesAChainInACheapOrder) {
  // From the left, the first product would need four terabytes.
  const auto tall = cu::ones({1'000'000, 2});
  const auto result = cu::einsum("ij,kj,kl->il", tall, tall, tall);
  EXPECT_EQ(result(-1, -1).item(), 2e6f);
}

TEST(Einsum, AndTensordotAgreeWithNumPy) {
  const python_folder folder;
  std::string script;
  int count = 0;
  const auto saved = [&](const array<double>& x) {
    const std::string name = std::to_string(count++) + ".npy";
    cu::save(folder / name, x);
    return "np.load('" + name + "')";
  };
  const auto expect = [&](const array<double>& got, const std::string& call, const auto&... x) {
    std::string operands;
    ((operands += saved(x) + ", "), ...);
    script += "np.testing.assert_array_equal(" + saved(got) + ", (lambda *x: " + call + ")(" + operands +
              "), \"" + call + "\", strict=True)\n";
  };
  const auto of = [&](const shape& extents) {
    return detail::access::make<array<double>>(
        std::move(upload(small_numbers(dtype::float64, extents, count++)).value));
  };
  const auto check = [&](const std::string& subscripts, const auto&... x) {
    expect(cu::einsum(subscripts, x...), "np.einsum('" + subscripts + "', *x)", x...);
  };
  const auto m = of({3, 4}), n = of({4, 5}), cube = of({3, 3, 3}), t = of({2, 3, 4}), u = of({2, 4, 5});
  for (const char* one : {"ijk", "kji", "iij", "iii->i", "iji->", "...i->...", "i...i", "Bab"})
    check(one, cube);
  for (const char* two : {"ij,jk", "ij,jk->ki", " ij , jk -> k", "ij,kl", "ij,jk->ijk"}) check(two, m, n);
  for (const char* two : {"bij,bjk->bik", "bij,bjk->kbi", "...ij,...jk", "bij,bjk->ik", "aij,bjk->iabk"})
    check(two, t, u);
  check("...j,...j->...", t, of({3, 1}));
  check("ij,ij->j", m, of({1, 4}));
  check(",ij", of({}), m);
  check("ij,jk,bjk,bij->b", m, n, u, t);
  expect(cu::tensordot(t, m), "np.tensordot(*x)", t, m);
  expect(cu::tensordot(t, n, {.axes = 1}), "np.tensordot(*x, 1)", t, n);
  expect(cu::tensordot(m, n, {.axes = 0}), "np.tensordot(*x, 0)", m, n);
  expect(cu::tensordot(t, u, {.axes = {{-1, 0}, {1, 0}}}), "np.tensordot(*x, ((-1, 0), (1, 0)))", t, u);
  expect(cu::matmul(t, n), "np.matmul(*x)", t, n);
  EXPECT_TRUE(folder.run(script));
}

CHILD_PROGRAM(multiplies_without_a_library) {
  for (const dtype type : {dtype::bfloat16, dtype::float64, dtype::complex64})
    EXPECT_TRUE(multiplies(type, {67, 19}, {19, 9}));
  multiply_across_tiles(dtype::float32);
  if (uses_gpu()) multiply_at_random(dtype::float32, 30);
  const auto x = counting({24, 24});
  EXPECT_EQ(routines_run_by([&] { static_cast<void>(cu::matmul(x, x)); }).find("BLAS"), std::string::npos);
}

TEST(Hidden, CublasOrBlasLeavesProductsWorking) {
  const scratch_folder folder;
  const outcome child = run_child("multiplies_without_a_library",
                                  uses_gpu() ? without_library("cublas", folder) : without_blas(folder));
  EXPECT_EQ(child.status, 0) << child.output;
}

CHILD_PROGRAM(multiplies_twice) {
  const array<bfloat16> x = cu::ones<bfloat16>({std::stoi(std::getenv("SIDE")), 512});
  for (int turn = 0; turn < 2; ++turn)
    EXPECT_EQ(static_cast<float>(cu::matmul(x, cu::transpose(x))(0, 0).item()), 512);
}

TEST(Hidden, CublasOrBlasIsMissedOnceByLargeProducts) {
  const scratch_folder folder;
  environment without = uses_gpu() ? without_library("cublas", folder) : without_blas(folder);
  without["SIDE"] = "64";
  EXPECT_EQ(run_child("multiplies_twice", without).output, "");
  without["SIDE"] = "512";
  const std::string said = run_child("multiplies_twice", without).output;
  // There cupric's own kernel is as fast.
  if (current_device().capability() == compute_capability{9, 0}) {
    EXPECT_EQ(said, "");
    return;
  }
  EXPECT_TRUE(
      mentions(said, {"bfloat16 matmul", "slower", uses_gpu() ? "cupric toolkit install" : "openblas"}));
  EXPECT_EQ(std::count(said.begin(), said.end(), '\n'), 1) << said;
  EXPECT_EQ(run_child("multiplies_twice", {{"SIDE", "512"}}).output, "");
}

TEST(Large, AProductHasMoreThanTwoToThe31Elements) {
  if (!uses_gpu()) GTEST_SKIP() << "needs a GPU";
  const array<half> a = cu::astype<half>(cu::arange(50'000)(S(), newaxis) % 7 + cu::zeros<int>(8));
  const array<int> small = cu::astype<int>(a(S(), 0));
  EXPECT_TRUE(cu::array_equal(cu::matmul(a, cu::transpose(a)), cu::outer(small, small) * 8));
  const array<std::uint8_t> bytes = cu::astype<std::uint8_t>(a);
  EXPECT_TRUE(cu::array_equal(cu::matmul(bytes, cu::transpose(bytes)), cu::outer(small, small) * 8 % 256));
  const auto tall = cu::ones<half>({(std::int64_t{1} << 31) + 8, 2});
  EXPECT_TRUE(cu::all(cu::matmul(tall, cu::ones<half>({2, 2})) == 2).item());
}

TEST(Large, SmallKAndSkinnyProductsHaveMoreThanTwoToThe32Elements) {
  if (!uses_gpu()) GTEST_SKIP() << "needs a GPU with 20 GiB";
  constexpr int side = 65'540;
  const array<float> few = cu::astype<float>((cu::arange(side)(S(), newaxis) + cu::arange(3)) % 3);
  const array<float> square = cu::matmul(few, cu::transpose(few));
  const auto column = [&](int j) { return few(S(), j); };
  EXPECT_TRUE(cu::array_equal(square, cu::outer(column(0), column(0)) + cu::outer(column(1), column(1)) +
                                          cu::outer(column(2), column(2))));
  const array<double> exact = cu::astype<double>(few);
  const auto want = cu::matmul(exact, cu::matmul(cu::transpose(exact), exact)) + cu::sum(exact, {.axis = 0});
  for (const bool tf32 : {false, true}) {
    EXPECT_TRUE(cu::array_equal(cu::matmul(square + 1, few, {.tf32 = tf32}), want));
    EXPECT_TRUE(cu::array_equal(cu::matmul(cu::transpose(square) + 1, few, {.tf32 = tf32}), want));
  }
}

}  // namespace
}  // namespace cupric::test
