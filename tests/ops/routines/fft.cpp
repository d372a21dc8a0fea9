#include <cupric/fft.hpp>
#include <thread>

#include "ops/routines/agreement.hpp"
#include "ops/routines/hiding.hpp"

namespace cupric::test {
namespace {

using detail::fft_kind;
using complex64 = std::complex<float>;
using complex128 = std::complex<double>;

static_assert(std::is_same_v<decltype(fft::fft(array<float>())), array<complex64>>);
static_assert(std::is_same_v<decltype(fft::rfft(array<bfloat16>())), array<complex64>>);
static_assert(std::is_same_v<decltype(fft::fftn(array<std::int8_t>())), array<complex128>>);
static_assert(std::is_same_v<decltype(fft::irfft(expr<complex128>())), array<double>>);
template <class X>
concept has_rfft = requires(X x) { fft::rfft(x); };
static_assert(has_rfft<array<int>> && !has_rfft<array<complex64>>);

TEST(Fft, EveryFunctionAgreesWithNumpy) {
  agreement with;
  const auto x = typed<double>(whole_numbers(dtype::float64, {3, 4, 10}, 1));
  const auto z = typed<complex128>(whole_numbers(dtype::complex128, {3, 4, 10}, 2));
  with.name("x", x);
  with.name("z", z);
  for (const auto& [norm, name] : {std::pair{fft::norm::backward, "backward"},
                                   {fft::norm::ortho, "ortho"},
                                   {fft::norm::forward, "forward"}}) {
#define EXPECT_AS_NUMPY(function, input)            \
  with.expect(fft::function(input, {.norm = norm}), \
              std::string("np.fft." #function "(" #input ", norm='") + name + "')")
    EXPECT_AS_NUMPY(fft, z);
    EXPECT_AS_NUMPY(ifft, z);
    EXPECT_AS_NUMPY(rfft, x);
    EXPECT_AS_NUMPY(irfft, z);
    EXPECT_AS_NUMPY(hfft, z);
    EXPECT_AS_NUMPY(ihfft, x);
    EXPECT_AS_NUMPY(fft2, x);
    EXPECT_AS_NUMPY(ifft2, z);
    EXPECT_AS_NUMPY(rfft2, x);
    EXPECT_AS_NUMPY(irfft2, z);
    EXPECT_AS_NUMPY(fftn, z);
    EXPECT_AS_NUMPY(ifftn, z);
    EXPECT_AS_NUMPY(rfftn, x);
    EXPECT_AS_NUMPY(irfftn, z);
  }
  with.expect(fft::fft(z, {.n = 7, .axis = 0}), "np.fft.fft(z, 7, 0)");
  with.expect(fft::irfft(z, {.n = 5}), "np.fft.irfft(z, 5)");
  with.expect(fft::fftn(z, {.s = {-1, 3}}), "np.fft.fftn(z, (4, 3), (1, 2))");
  with.expect(fft::fftn(z, {.axes = {}}), "z");
  with.expect(fft::rfft(astype<std::int16_t>(x)), "np.fft.rfft(x)");
  with.expect(fft::rfft(astype<half>(x)), "np.fft.rfft(x)");
  with.expect(fft::fft(flip(z)(S(), S({}, {}, 2))), "np.fft.fft(np.flip(z)[:, ::2])");
  with.expect(fft::fft(broadcast_to(z(0, 0), {2, 10}), {.axis = 0}), "np.fft.fft([z[0, 0]] * 2, axis=0)");
  for (const int n : {1, 6, 7}) {
    with.expect(fft::fftfreq<double>(n, {.d = 0.1}), "np.fft.fftfreq(" + printed(n) + ", 0.1)");
    with.expect(fft::rfftfreq(n), "np.fft.rfftfreq(" + printed(n) + ")");
  }
  with.expect(fft::fftshift(x), "np.fft.fftshift(x)");
  with.expect(fft::ifftshift(x), "np.fft.ifftshift(x)");
  with.expect(fft::fftshift(x, {.axes = -3}), "np.fft.fftshift(x, -3)");
  with.expect(x, "x");
  with.expect(z, "z");
  EXPECT_TRUE(with.holds());
}

struct fft_case {
  shape extents;
  axes along;
  shape points = {};
};

/// Each of the three kinds of transform. The spectra are not Hermitian, and the inputs must survive.
void expect_as_numpy(dtype precision, const std::vector<fft_case>& cases) {
  agreement with;
  for (unsigned seed = 0; const fft_case& each : cases) {
    const any_operand x = whole_numbers(precision, each.extents, ++seed);
    const any_operand z = whole_numbers(promote(precision, dtype::complex64), each.extents, ++seed);
    with.name("x", x);
    with.name("z", z);
    const auto run = [&](const any_operand& input, fft_kind kind, bool inverse) {
      poison_the_pool();
      detail::handle result =
          fourier_transform(input, precision, kind, inverse, 0, {each.points, each.along});
      EXPECT_TRUE(detail::loan({result, precision}, false).is_contiguous());
      return any_operand(result, kind == fft_kind::to_real ? precision : z.type);
    };
    const std::string rest =
        ", " + (each.points.empty() ? "None" : printed(each.points)) + ", " + printed(each.along) + ")";
    with.expect(run(z, fft_kind::complex, false), "np.fft.fftn(z" + rest);
    with.expect(run(x, fft_kind::from_real, false), "np.fft.rfftn(x" + rest);
    with.expect(run(z, fft_kind::to_real, true), "np.fft.irfftn(z" + rest);
    with.expect(x, "x");
    with.expect(z, "z");
  }
  EXPECT_TRUE(with.holds());
}

TEST(Fft, TakesAnyLength) {
  std::vector<fft_case> cases;
  for (const int n : {2, 3, 16, 17, 97, 360, 1009, 4096, 10'007}) cases.push_back({{3, n}, 1, n});
  cases.push_back({{700, 100}, 1});
  cases.push_back({{100, 700}, 0});
  for (const dtype precision : {dtype::float32, dtype::float64}) expect_as_numpy(precision, cases);
}

TEST(Fft, TakesAnyAxes) {
  expect_as_numpy(dtype::float32, {{{5, 6, 7}, 1},
                                   {{2, 6, 7}, 1},
                                   {{5, 6, 7}, {0, 1}},
                                   {{5, 6, 7}, {2, 0}},
                                   {{5, 6, 7}, {2, 1, 0}},
                                   {{2, 3, 4, 5, 3}, {1, 2, 3}},
                                   {{3, 4, 5, 6}, {0, 1, 2, 3}},
                                   {{3, 2, 3, 4, 5}, {4, 3, 2, 1}},
                                   {{2, 3, 2, 3, 2, 3, 2, 3}, {0, 1, 2, 3, 4, 5, 6, 7}}});
}

TEST(Fft, TakesBatchesOfHalfSpectraThatNoRealSignalHas) {
  for (const dtype precision : {dtype::float32, dtype::float64}) {
    expect_as_numpy(precision, {{{3, 70, 130}, {1, 2}},
                                {{3, 71, 130}, {1, 2}, {71, 259}},
                                {{2, 4, 3, 9}, {1, 2, 3}},
                                {{2, 3, 4, 9}, {1, 2, 3}, {3, 4, 17}}});
  }
}

TEST(Fft, CutsPadsAndSkipsSinglePoints) {
  expect_as_numpy(dtype::float32, {{{6, 7}, {0, 1}, {9, 4}},
                                   {{6, 7}, {0, 1}, {3, 21}},
                                   {{6, 7}, {0, 1}, {6, 1}},
                                   {{6, 7}, {0, 1}, {1, 1}},
                                   {{6, 1}, {0, 1}, {6, 2}},
                                   {{4, 1, 6}, {0, 2}},
                                   {{4, 1, 6, 1}, {1, 2}}});
}

TEST(Fft, TakesARealSliceThatIsNotAlignedAsAComplexNumber) {
  const auto slice = ones<double>({2, 35, 35, 35})(1);
  ASSERT_EQ(reinterpret_cast<std::uintptr_t>(borrow_const(slice).data()) % 16, 8);
  const auto spectrum = fft::rfftn(slice);
  ASSERT_EQ(spectrum.shape(), shape(35, 35, 18));
  EXPECT_NEAR(std::abs(spectrum(0, 0, 0).item() - 42'875.0), 0, 1e-9);
  spectrum(0, 0, 0) = 0;
  EXPECT_LT(max(abs(spectrum)).item(), 1e-9);
  const auto odd = fft::rfft(ones(9)(S(1, {})));
  EXPECT_TRUE(holds(odd, {8, 0, 0, 0, 0}));
}

TEST(Fft, ResultsShareNothingWithInputs) {
  const auto z = from_host({complex64(1, 2), complex64(3, 4)}, {2, 1});
  const expr<complex64> twice = z + z;
  fft::fft(z).fill(0);
  fft::fft(twice, {.axis = 0}).fill(0);
  EXPECT_TRUE(holds(z, {2, 1}, {{1, 2}, {3, 4}}));
  EXPECT_TRUE(holds(twice, {2, 1}, {{2, 4}, {6, 8}}));
}

TEST(Fft, FusesItsScaleWithItsInput) {
  const auto z = ones<complex64>({4, 8});
  EXPECT_EQ(steps_of([&] { static_cast<void>(fft::fft2(z)); }), 0);
  EXPECT_EQ(steps_of([&] { static_cast<void>(fft::ifft2(z * z)); }), 1);
}

TEST(Fft, TakesEmptyArrays) {
  EXPECT_EQ(fft::fft(zeros({0, 4})).shape(), shape(0, 4));
  EXPECT_EQ(fft::ifft(zeros({4, 0})).shape(), shape(4, 0));
  EXPECT_EQ(fft::rfft2(zeros({0, 4})).shape(), shape(0, 3));
  EXPECT_EQ(fft::irfft(zeros({0, 4})).shape(), shape(0, 6));
  EXPECT_TRUE(holds(fft::rfft(zeros(0)), {0}));
  EXPECT_TRUE(holds(fft::rfft(ones(3), {.n = 0}), {0}));
  EXPECT_TRUE(holds(fft::fft(zeros(0), {.n = 2}), {0, 0}));
  EXPECT_EQ(fft::fftfreq(0).size(), 0);
  EXPECT_EQ(fft::fftshift(zeros({0, 3})).shape(), shape(0, 3));
}

TEST(Fft, RefusesBadArguments) {
  const auto x = zeros({3, 1});
  EXPECT_REFUSED(shape_error, fft::fft(x, {.axis = 2}), "axis 2", "rank 2");
  EXPECT_REFUSED(shape_error, fft::fft(zeros({})), "rank 0");
  EXPECT_REFUSED(shape_error, fft::fft2(x(0)), "rank 1");
  EXPECT_REFUSED(shape_error, fft::fft(x, {.n = -1}), "-1 points");
  EXPECT_REFUSED(shape_error, fft::fftn(x, {.s = -2}), "(-2,)");
  EXPECT_REFUSED(shape_error, (fft::fftn(x, {.axes = {0, -2}})), "twice");
  EXPECT_REFUSED(shape_error, (fft::fftn(x, {.s = {2, 2}, .axes = 0})), "(2, 2)", "(0,)");
  EXPECT_REFUSED(shape_error, fft::rfftn(x, {.axes = {}}), "no axis");
  EXPECT_REFUSED(shape_error, fft::irfft(x), "(3, 1)", "one bin");
  EXPECT_REFUSED(shape_error, fft::fft(x, {.n = INT64_MAX}), "too large");
  EXPECT_REFUSED(out_of_memory, fft::fft(x, {.n = 1LL << 45}), "TiB");
  EXPECT_REFUSED(shape_error, fft::fftfreq(-1), "negative");
  EXPECT_REFUSED(error, fft::fftfreq(4, {.d = 0}), "spacing");
  EXPECT_REFUSED(error, fft::set_plan_limit(-1), "negative");
}

TEST(Fft, KeepsABoundedNumberOfPlans) {
  if (current_device().is_cpu()) GTEST_SKIP() << "needs a GPU";
  const int usual = fft::set_plan_limit(0);
  EXPECT_EQ(fft::fft(ones(8))(0).item(), 8.0F);
  EXPECT_EQ(fft::cached_plans(), 0);
  fft::set_plan_limit(3);
  for (const auto& [n, kept] : {std::pair{4, 1}, {4, 1}, {8, 2}, {16, 3}, {32, 3}, {4, 3}}) {
    EXPECT_EQ(fft::fft(ones(n))(0).item(), static_cast<float>(n));
    EXPECT_EQ(fft::cached_plans(), kept);
  }
  fft::set_plan_limit(usual);
}

TEST(Fft, ThreadsShareAPlan) {
  std::vector<std::jthread> threads;
  for (int number = 1; number <= 4; ++number) {
    threads.emplace_back([number] {
      // A prime length needs a workspace.
      const auto z = full<complex64>({4, 4099}, number);
      for (int round = 0; round < 10; ++round) EXPECT_LT(max(abs(fft::ifft(fft::fft(z)) - z)).item(), 1e-4);
    });
  }
}

TEST(Fft, IsCapturedAndProfiled) {
  const auto x = zeros({6, 8}), y = zeros({6, 8});
  const graph step = capture([&] { y.assign(fft::irfft2(2 * fft::rfft2(x))); });
  // The graph keeps its own plans.
  fft::set_plan_limit(fft::set_plan_limit(0));
  x.assign(counting({6, 8}));
  step.launch();
  EXPECT_LT(max(abs(y - 2 * x)).item(), 1e-4);
  EXPECT_TRUE(mentions(printed(profile([&] { static_cast<void>(fft::rfft2(x)); })),
                       {x.device().is_gpu() ? "fft (cuFFT)" : "fft (pocketfft)"}));
}

CHILD_PROGRAM(fft_without_cufft) {
  EXPECT_REFUSED(toolkit_error, fft::fft(ones(4)), "cuFFT", "cupric toolkit install");
  EXPECT_TRUE(holds(fft::fftshift(fft::fftfreq(4)), {-0.5, -0.25, 0, 0.25}));
  EXPECT_TRUE(holds(fft::rfft(ones(2).to(device::cpu())), {2, 0}));
}

TEST(Fft, NamesCufftWhenItIsMissing) {
  if (current_device().is_cpu()) GTEST_SKIP() << "needs a GPU";
  const scratch_folder folder;
  const outcome child = run_child("fft_without_cufft", without_library("cufft", folder));
  EXPECT_EQ(child.status, 0) << child.output;
}

TEST(Large, FftOfMoreThan2To31Elements) {
  if (current_device().is_cpu()) GTEST_SKIP() << "needs a GPU with 20 GiB";
  const std::int64_t rows = (1 << 21) + 1;
  const auto spectra = fft::fft(broadcast_to(ones<complex64>({}), {rows, 1024}));
  EXPECT_EQ(min(real(spectra(S(), 0))).item(), 1024);
  EXPECT_EQ(max(abs(spectra(S(), S(1, {})))).item(), 0);
}

}  // namespace
}  // namespace cupric::test
