#include <cupric/spatial.hpp>
#include <cupric/special.hpp>

#include "ops/kernel/kernel_checks.hpp"
#include "ops/routines/agreement.hpp"

// A program's own function of that name must not meet cupric's.
template <class X>
constexpr bool finds_average_by_argument = requires(X x) { average(x); };
static_assert(!finds_average_by_argument<cu::array<float>>);

namespace cupric::test {
namespace {

/// NumPy computes in double. NaN must match NaN, and an infinity itself.
class numpy : public agreement {
 public:
  numpy() {
    line(R"(
import warnings
warnings.simplefilter("ignore")
np.trapezoid = getattr(np, "trapezoid", None) or np.trapz
def wide(x): return x.astype(np.result_type(x, float)) if x.dtype.kind in "fc" else x
def check(got, want, what):
    want = np.asarray(want)
    epsilon = np.finfo(got.dtype).eps * (1 if got.dtype == "float16" else 30) if got.dtype.kind in "fc" else 0
    scale = np.abs(want[np.isfinite(want)]).max(initial=0) if epsilon else 0
    close = lambda: np.allclose(wide(got), want.astype(got.dtype), 0, float(epsilon) * scale, equal_nan=True)
    if got.shape != want.shape or not (close() if epsilon else (got == want).all()):
        failures.append((what, got.dtype, got.shape, want.shape, got.ravel()[:6], want.ravel()[:6]))
)");
  }

  template <class T>
  array<T> let(const std::string& variable, const array<T>& x) {
    name(variable, x), line(variable + " = wide(" + variable + ")");
    return x;
  }

  /// Seeded numbers from -4 to 4, in quarters for floats, of which about one in `rarity` is NaN.
  template <class T>
  array<T> sample(const std::string& variable, const shape& extents, unsigned rarity = 0) {
    host_array x{detail::dtype_of<T>, extents, std::vector<number>(count_of(extents))};
    const auto draw = [&] { return (static_cast<long double>(random_() % 33) - 16) / 4; };
    for (number& value : x.values) {
      value = {draw(), is_complex(x.type) ? draw() : 0};
      if (!is_floating(x.type)) value = std::trunc(value.real());
      if (rarity > 0 && random_() % rarity == 0 && is_floating(x.type)) value = NAN;
    }
    return let(variable, typed<T>(upload(x)));
  }

 private:
  std::mt19937 random_{1};
};

/// Each result takes a kernel, so a run that compiles them keeps to one type unless it is asked for more.
template <class T>
class Numerics : public testing::Test {
 protected:
  void SetUp() override {
    if (compiles_for_gpu() && !is_thorough() && !std::is_same_v<T, float>)
      GTEST_SKIP() << "needs more effort";
  }
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_TRUE(np.holds());
  }
  static bool is_thorough() { return !compiles_for_gpu() || on_gpu() || case_count(1) > 1; }

  numpy np;
};

using element_types = testing::Types<float, double, half, std::int32_t, std::complex<double>>;
TYPED_TEST_SUITE(Numerics, element_types);

template <class T>
constexpr bool is_real = !is_complex(detail::dtype_of<T>);

TYPED_TEST(Numerics, AssembleAndFindAsNumPy) {
  numpy& np = this->np;
  const auto v = np.sample<TypeParam>("v", 7), a = np.sample<TypeParam>("a", {4, 7});
  const auto t = np.sample<TypeParam>("t", {2, 3, 4}), x = np.sample<TypeParam>("x", 300, 20);
  const auto at = np.let("at", from_host({7, 0, -2, 0}));
  np.expect(cu::diag(v, {.k = -2}), "np.diag(v, -2)");
  np.expect(cu::kron(a, t), "np.kron(a, t)");
  np.expect(cu::insert(a, at, a(0, S(0, 4)), {.axis = 1}), "np.insert(a, at, a[0, :4], 1)");
  np.expect(cu::argwhere(t), "np.argwhere(t)");
  np.expect(cu::union1d(x, a), "np.union1d(x, a)");
  if (!this->is_thorough()) return;
  np.expect(cu::diag(v, {.k = 3}), "np.diag(v, 3)");
  np.expect(cu::diag(transpose(a), {.k = -1}), "np.diag(a.T, -1)");
  np.expect(cu::diag(a, {.k = 9}), "np.diag(a, 9)");
  np.expect(cu::kron(v(S({}, {}, -2)), transpose(a)), "np.kron(v[::-2], a.T)");
  np.expect(cu::append(a, 3), "np.append(a, 3)");
  np.expect(cu::append(a, v(newaxis), {.axis = 0}), "np.append(a, v[None], 0)");
  np.expect(cu::insert(a, -1, v(S(0, 4)), {.axis = 1}), "np.insert(a, -1, v[:4], 1)");
  np.expect(cu::insert(a, at(S(0, 1)), v(S(0, 4), newaxis), {.axis = -1}),
            "np.insert(a, at[:1], v[:4, None], -1)");
  np.expect(cu::insert(a, at, 2), "np.insert(a, at, 2)");
  for (const int k : {-1, 0, 1, 6})
    np.expect(cu::rot90(t, {.k = k, .axes = {2, 0}}), "np.rot90(t, " + printed(k) + ", (2, 0))");
  np.expect(cu::intersect1d(x, a), "np.intersect1d(x, a)");
  np.expect(cu::setdiff1d(x, a), "np.setdiff1d(x, a)");
  np.expect(cu::lexsort(t), "np.lexsort(t)");
  np.expect(cu::lexsort({real(x), x(S({}, {}, -1)) == 1}), "np.lexsort((x.real, x[::-1] == 1))");
  np.expect(cu::lexsort(t, {.axis = 0}), "np.lexsort(t, 0)");
}

TYPED_TEST(Numerics, ReduceAsNumPy) {
  numpy& np = this->np;
  const auto x = np.sample<TypeParam>("x", {5, 40}, 4), holes = np.sample<TypeParam>("holes", {30, 3}, 2);
  const auto a = np.sample<TypeParam>("a", {5, 40}), t = np.sample<TypeParam>("t", {2, 3, 4});
  const auto w = np.let("w", from_host({1.0f, 2.0f, 0.5f, 0.0f, 3.0f, 1.0f, 1.0f, 2.0f}, {4, 2}));
  np.expect(cu::nanstd(holes, {.axis = 1, .correction = 1}), "np.nanstd(holes, 1, ddof=1)");
  np.expect(cu::average(t, w, {.axis = {2, 0}}), "(t * w.T[:, None]).sum((0, 2)) / w.sum()");
  np.expect(cu::corrcoef(a), "np.corrcoef(a)");
  if constexpr (is_real<TypeParam>) {
    np.expect(cu::nanargmax(x, {.axis = 1}), "np.nanargmax(x, 1)");
    np.expect(cu::nanmedian(holes, {.axis = 1}), "np.nanmedian(holes, 1)");
    np.line("from scipy.special import logsumexp; from scipy.spatial.distance import cdist");
    np.expect(special::logsumexp(a, {.axis = 1}), "logsumexp(a, 1)");
    np.expect(spatial::cdist(a, x(S(0, 3)) == 1), "cdist(a, x[:3] == 1)");
  }
  if (!this->is_thorough()) return;
  np.expect(cu::nan_to_num(x, {.nan = 2}), "np.nan_to_num(x, nan=2)");
  np.expect(cu::nansum(x), "np.nansum(x)");
  np.expect(cu::nanprod(holes, {.axis = 1, .keepdims = true}), "np.nanprod(holes, 1, keepdims=True)");
  np.expect(cu::nancumsum(x, {.axis = 0}), "np.nancumsum(x, 0)");
  np.expect(cu::nancumprod(holes, {.axis = 1}), "np.nancumprod(holes, 1)");
  np.expect(cu::nanmean(holes, {.axis = -1}), "np.nanmean(holes, -1)");
  np.expect(cu::nanmean(transpose(x)), "np.nanmean(x)");
  np.expect(cu::nanvar(x, {.axis = 0, .keepdims = true}), "np.nanvar(x, 0, keepdims=True)");
  np.expect(cu::average(a), "np.average(a)");
  np.expect(cu::average(a, abs(a)), "np.average(a, weights=abs(a))");
  np.expect(cu::cov(a(S(), S(0, 6)), {.rowvar = false, .bias = true}),
            "np.cov(a[:, :6], rowvar=False, bias=True)");
  np.expect(cu::cov(a(0), a(S(1, 3)), {.ddof = 3}), "np.cov(a[0], a[1:3], ddof=3)");
  np.expect(cu::cov(a(0)), "np.cov(a[0])");
  np.expect(cu::corrcoef(a(0), x(1)), "np.corrcoef(a[0], x[1])");
  if constexpr (is_real<TypeParam>) {
    np.expect(cu::nanmin(holes, {.axis = 1}), "np.nanmin(holes, 1)");
    np.expect(cu::nanmax(x), "np.nanmax(x)");
    np.expect(cu::nanargmin(transpose(x)), "np.nanargmin(x.T)");
    np.expect(cu::ptp(t, {.axis = {0, 2}}), "np.ptp(t, (0, 2))");
    np.expect(cu::nanquantile(x, {0, 0.3, 1}, {.axis = 1}), "np.nanquantile(x, [0, 0.3, 1], 1)");
    np.expect(cu::nanquantile(x, 0.3, {.method = quantile_method::higher}),
              "np.nanquantile(x, 0.3, method='higher')");
    np.expect(special::logsumexp(x, {.axis = 0, .keepdims = true}), "logsumexp(x, 0, keepdims=True)");
    int metric = 0;
    for (const std::string name : {"euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski",
                                   "cosine", "correlation", "hamming", "jaccard", "canberra", "braycurtis"}) {
      np.line("metric = '" + name + "'; p = {'p': 3} if metric == 'minkowski' else {}");
      np.line("m = a != 0 if metric == 'jaccard' else a");
      const spatial::cdist_options options{spatial::metric(metric++), 3};
      np.expect(spatial::cdist(a(S(), S(0, 20)), a(S(0, 3), S(20, {})), options),
                "cdist(m[:, :20], m[:3, 20:], metric, **p)");
      np.expect(spatial::cdist(a(S(), S(0, 6)), a(S(0, 3), S(6, 12)), options),
                "cdist(m[:, :6], m[:3, 6:12], metric, **p)");
    }
  }
}

TYPED_TEST(Numerics, TreatSamplesAsNumPy) {
  numpy& np = this->np;
  const auto f = np.sample<TypeParam>("f", {6, 5}), v = np.sample<TypeParam>("v", 6);
  const auto s = np.sample<TypeParam>("s", 41), x = np.sample<TypeParam>("x", 50, 10);
  const auto at = np.let("at", from_host({-3.0f, -2.5f, 0.0f, 1.0f, 1.25f, 3.0f}));
  np.expect(cu::gradient(f, at, {.axis = 0, .edge_order = 2}), "np.gradient(f, at, axis=0, edge_order=2)");
  np.expect(cu::interp(real(x), at, v), "np.interp(x.real, at, v)");
  np.expect(cu::correlate(s, v), "np.correlate(s, v)");
  np.expect(cu::sinc(x), "np.sinc(x)");
  if (!this->is_thorough()) return;
  np.expect(cu::gradient(s), "np.gradient(s)");
  np.expect(cu::gradient(f, 0.5, {.axis = 1, .edge_order = 2}), "np.gradient(f, 0.5, axis=1, edge_order=2)");
  np.expect(cu::gradient(v, at), "np.gradient(v, at)");
  np.expect(cu::trapezoid(f, {.dx = 0.5}), "np.trapezoid(f, dx=0.5)");
  np.expect(cu::trapezoid(f, at, {.axis = 0}), "np.trapezoid(f, at, axis=0)");
  np.expect(cu::trapezoid(f, flip(f)), "np.trapezoid(f, f[::-1, ::-1])");
  np.expect(cu::interp(real(f), at, v, {.left = 7, .right = -7}), "np.interp(f.real, at, v, 7, -7)");
  np.expect(cu::interp(real(s), at, v, {.period = 4.75}), "np.interp(s.real, at, v, period=4.75)");
  np.expect(cu::interp(0.5, at, v), "np.interp(0.5, at, v)");
  int mode = 0;
  for (const std::string name : {"'full')", "'same')", "'valid')"}) {
    const auto chosen = convolve_mode(mode++);
    np.expect(cu::convolve(s, v, {chosen}), "np.convolve(s, v, " + name);
    np.expect(cu::convolve(v, x, {chosen}), "np.convolve(v, x, " + name);
    np.expect(cu::correlate(s, v, {chosen}), "np.correlate(s, v, " + name);
    np.expect(cu::correlate(v, s, {chosen}), "np.correlate(v, s, " + name);
  }
  np.expect(cu::polyval(v, f), "np.polyval(v, f)");
  np.expect(cu::polyval(f, 2), "np.polyval(f, 2)");
  np.expect(cu::polyfit(at, f, 2), "np.polyfit(at, f, 2)");
  np.expect(cu::polyfit(at, v, 1, at + 4), "np.polyfit(at, v, 1, w=at + 4)");
  np.expect(cu::angle(x, {.deg = true}), "np.angle(x, deg=True)");
  if constexpr (is_real<TypeParam>) {
    np.expect(cu::deg2rad(x), "np.deg2rad(x)");
    np.expect(cu::rad2deg(x), "np.rad2deg(x)");
    np.expect(cu::unwrap(x), "np.unwrap(x)");
    np.expect(cu::unwrap(f, {.discont = 3, .axis = 0, .period = 2}), "np.unwrap(f * 1.0, 3, 0, period=2)");
  }
}

TEST(Gradient, OfFloatsTakesGapsThatOnlyDoublesHold) {
  const auto slopes = cu::gradient(from_host({0.0f, 1e30f, 4e30f}), from_host({0.0, 1e40, 3e40}));
  EXPECT_TRUE(holds(slopes, 3, {1e-10, 7e-10 / 6, 1.5e-10}, 8));
}

TEST(NonFiniteSamples, SpreadNoFurtherThanInNumPy) {
  const auto gappy = from_host<double>({0, 1, NAN, 3, 4});
  EXPECT_TRUE(holds(cu::gradient(gappy, arange<double>(5)), 5, {1, NAN, 1, NAN, 1}));
  EXPECT_TRUE(holds(cu::unwrap(from_host({HUGE_VAL, 1.0})), 2, {HUGE_VAL, NAN}));
}

TYPED_TEST(Numerics, ConvolveLongVectorsAsNumPy) {
  numpy& np = this->np;
  const auto x = np.sample<TypeParam>("x", 1000);
  for (const int taps : {6, 300, 1001}) {
    const auto v = np.sample<TypeParam>("v", taps);
    np.expect(cu::convolve(x, v), "np.convolve(x, v)");
    if (!this->is_thorough()) continue;
    np.expect(cu::convolve(x, v, {convolve_mode::valid}), "np.convolve(x, v, 'valid')");
    np.expect(cu::correlate(x, v, {convolve_mode::same}), "np.correlate(x, v, 'same')");
    np.expect(cu::correlate(v, x, {convolve_mode::same}), "np.correlate(v, x, 'same')");
  }
}

TYPED_TEST(Numerics, BinAndScatterAsNumPy) {
  if constexpr (is_real<TypeParam>) {
    numpy& np = this->np;
    const auto p = np.sample<TypeParam>("p", {500, 3}), x = np.sample<TypeParam>("x", 500, 200);
    const auto edges = np.let("edges", from_host({-3.0f, -1.0f, 0.0f, 2.5f}));
    const auto places = np.let("places", eval(arange(500) * 7 % 13 - 3));
    const auto high = np.sample<TypeParam>("high", 11), low = np.sample<TypeParam>("low", {11, 11});
    cu::maximum_at(high, places, x);
    np.line("np.maximum.at(high, places, x); np.minimum.at(low, (places, places[::-1]), x)");
    np.expect(high, "high");
    np.expect(cu::histogram2d(x, p(S(), 0), {.bins = {4, 8}, .range = {{-2, 2}, {-4, 4}}}).counts,
              "np.histogram2d(x, p[:, 0], (4, 8), [(-2, 2), (-4, 4)])[0]");
    if (!this->is_thorough()) return;
    cu::minimum_at(low(places, flip(places)), x);
    np.expect(low, "low");
    np.expect(cu::digitize(x, edges), "np.digitize(x, edges)");
    np.expect(cu::digitize(p, flip(edges), {.right = true}), "np.digitize(p, edges[::-1], True)");
    const auto grid = cu::histogramdd(p, {.bins = 4});
    np.expect(grid.counts, "np.histogramdd(p, 4)[0]"), np.expect(grid.edges[2], "np.histogramdd(p, 4)[1][2]");
    const auto weighed = cu::histogram2d(x, places, {.edges = {edges, arange(5)}}, p(S(), 1));
    np.expect(weighed.counts, "np.histogram2d(x, places, (edges, range(5)), weights=p[:, 1])[0]");
    np.expect(weighed.yedges, "range(5)");
  } else {
    GTEST_SKIP() << "complex numbers have no order";
  }
}

/// These take a kernel for nearly every line.
class NumericsEdges : public Numerics<double> {};

TEST_F(NumericsEdges, RangesAndIndicesAreNumPys) {
  const auto flat = np.let("flat", from_host({0, 59, 17, 23}, {2, 2}));
  const auto index = np.let("index", from_host({-7, 2, 11}));
  np.expect(cu::logspace(-1.0, 3.0, 9, {.endpoint = false, .base = 2}), "np.logspace(-1, 3, 9, False, 2)");
  np.expect(cu::logspace(0, 3, 4), "np.logspace(0, 3, 4)");
  np.expect(cu::geomspace(-1000.0, -0.3, 6), "np.geomspace(-1000, -0.3, 6)");
  np.expect(cu::geomspace(2, 5, 1), "[2]");
  const auto parts = cu::unravel_index(flat, {3, 4, 5});
  np.expect(stack(parts), "np.unravel_index(flat, (3, 4, 5))");
  np.expect(cu::ravel_multi_index(parts, {3, 4, 5}), "flat");
  np.expect(cu::ravel_multi_index({index, flip(index)}, {3, 4}, {index_mode::wrap}),
            "np.ravel_multi_index((index, index[::-1]), (3, 4), 'wrap')");
  np.expect(cu::ravel_multi_index({index, index}, {3, 4}, {index_mode::clip}),
            "np.ravel_multi_index((index, index), (3, 4), 'clip')");
}

TEST_F(NumericsEdges, NoElementsAndOneAreAsInNumPy) {
  const auto xp = np.let("xp", from_host({0.0, 1.0}));
  for (const int size : {0, 1}) {
    const auto v = np.sample<double>("v", size), a = np.sample<double>("a", {size, 2});
    np.expect(cu::diag(v, {.k = 1}), "np.diag(v, 1)");
    np.expect(cu::kron(a, xp), "np.kron(a, xp)");
    np.expect(cu::append(v, v), "np.append(v, v)");
    np.expect(cu::insert(v, zeros<int>(2), xp), "np.insert(v, [0, 0], xp)");
    np.expect(cu::insert(xp, zeros<int>(size), v), "np.insert(xp, np.zeros(v.size, int), v)");
    np.expect(cu::rot90(a), "np.rot90(a)");
    np.expect(cu::argwhere(a), "np.argwhere(a)");
    np.expect(cu::unravel_index(zeros<int>(size), {2, 2})[1], "np.zeros(v.size)");
    np.expect(cu::geomspace(1.0, 2.0, size), "np.geomspace(1, 2, v.size)");
    np.expect(cu::unwrap(v), "v");
    np.expect(cu::nansum(v), "np.nansum(v)");
    np.expect(cu::nanmean(a, {.axis = 0}), "np.nanmean(a, 0)");
    np.expect(cu::nanvar(v), "np.nanvar(v)");
    np.expect(cu::nanmedian(v), "np.nanmedian(v)");
    np.expect(cu::nanmax(a, {.axis = 1}), "np.nanmax(a, 1)");
    np.expect(cu::cov(a, {.rowvar = false}), "np.full((2, 2), np.nan)");
    np.expect(cu::gradient(a, {.axis = 1}), "np.gradient(a, axis=1)");
    np.expect(cu::trapezoid(v, v), "np.trapezoid(v, v)");
    np.expect(cu::interp(v, xp, xp), "np.interp(v, xp, xp)");
    np.expect(cu::polyval(v, xp), "np.polyval(v, xp)");
    np.expect(cu::lexsort({v, v}), "np.lexsort((v, v))");
    np.expect(cu::digitize(xp, v), "np.digitize(xp, v)");
    np.expect(cu::histogramdd(a, {.bins = 2}).counts, "np.histogramdd(a, 2)[0]");
    np.expect(cu::union1d(v, v), "v"), np.expect(cu::intersect1d(xp, v), "np.intersect1d(xp, v)");
    np.expect(cu::setdiff1d(v, xp), "np.setdiff1d(v, xp)");
    np.expect(special::logsumexp(v), "np.log(np.exp(v).sum())");
    np.expect(spatial::cdist(a, xp(newaxis)), "np.linalg.norm(a - xp, axis=1)[:, None]");
    np.expect(spatial::cdist(transpose(a), transpose(a)), "abs(a.sum(0) - a.sum(0)[:, None])");
    cu::maximum_at(xp, zeros<int>(size), -1);
    if (size == 0) continue;
    np.expect(cu::convolve(v, v), "v * v"), np.expect(cu::polyfit(v, v, 0), "v");
    np.expect(cu::interp(xp, v, v), "np.interp(xp, v, v)");
  }
}

TEST_F(NumericsEdges, ExtremeValuesSurvive) {
  const double infinity = INFINITY;
  const auto x = np.let("x", from_host<double>({NAN, -infinity, -infinity, infinity, 1e308}));
  np.expect(cu::nan_to_num(x, {.neginf = -1}) / 2, "np.nan_to_num(x, neginf=-1) / 2");
  np.expect(cu::nanargmax(x(S(0, 3))), "1");
  np.expect(cu::convolve(x(S(3, {})), ones<double>(3)), "np.convolve(x[3:], np.ones(3))");
  np.expect(special::logsumexp(x(S(1, 3))), "-np.inf"), np.expect(special::logsumexp(x(S(1, {}))), "np.inf");
  np.expect(special::logsumexp(from_host({0.0, -50.0})), "np.exp(-50)");
  const auto huge = full(4, 3e38f);
  np.expect(cu::nanmean(huge), "3e38"), np.expect(cu::average(huge, huge), "3e38");
  np.expect(spatial::cdist(huge(S(0, 2), newaxis) / 2, zeros({1, 1})), "[[1.5e38]] * 2");
  np.expect(spatial::cdist(from_host({4096.0f, 1.0f}, {1, 2}), from_host({4096.0f, 1.5f}, {1, 2})),
            "[[0.5]]");
  const auto far_and_near = np.let("p", from_host({3e38f, 1e38f, 3e-30f, 4e-30f, 3e-44f, 0.0f}, {3, 2}));
  np.expect(log2(spatial::cdist(far_and_near, zeros({1, 2}))), "np.log2(np.hypot(p[:, :1], p[:, 1:]))");
  np.expect(log2(spatial::cdist(from_host({3e300, 4e300, 3e-300, 4e-300}, {2, 2}), zeros<double>({1, 2}))),
            "np.log2([[5e300], [5e-300]])");
  np.expect(cu::convolve(ones<double>(100), x(S(3, {}))), "[np.inf] * 100 + [1e308]");
  const auto times = from_host<std::int64_t>({0, 1, 3}) + (std::int64_t{1} << 60);
  np.expect(cu::gradient(from_host({0.0, 2.0, 6.0}), times), "[2, 2, 2]");
  np.expect(cu::interp(times - 1, times, from_host({0.0, 2.0, 6.0})), "[0, 0, 4]");
  np.expect(cu::polyval(ones<double>(3000), from_host({0.5})), "[2]");
  const auto bytes = from_host<std::uint8_t>({9, 200, 3, 7, 1});
  cu::minimum_at(bytes, from_host({1, 1, 4, 2}), from_host<std::uint8_t>({150, 130, 5, 0}));
  np.expect(bytes, "[9, 130, 0, 7, 1]");
  const auto seen = zeros<bool>(3);
  cu::maximum_at(seen, from_host({2, 2}), from_host({true, false}));
  np.expect(seen, "[False, False, True]");
  np.expect(cu::convolve(seen, seen), "[False] * 4 + [True]");
}

TEST(NumericsTiles, GiveDistancesForAnyCountsOfPointsAndCoordinates) {
  numpy np;
  np.line("from scipy.spatial.distance import cdist");
  const auto compare = [&]<class T>(T, std::int64_t rows, std::int64_t columns, std::int64_t coordinates) {
    const auto a = np.sample<T>("a", {rows, coordinates}), b = np.sample<T>("b", {columns, coordinates});
    for (const auto& [metric, name] : {std::pair{spatial::metric::euclidean, "euclidean"},
                                       {spatial::metric::sqeuclidean, "sqeuclidean"},
                                       {spatial::metric::cityblock, "cityblock"},
                                       {spatial::metric::chebyshev, "chebyshev"},
                                       {spatial::metric::cosine, "cosine"},
                                       {spatial::metric::hamming, "hamming"},
                                       {spatial::metric::canberra, "canberra"},
                                       {spatial::metric::braycurtis, "braycurtis"}})
      np.expect(spatial::cdist(a, b, {metric}), std::string("cdist(a, b, '") + name + "')");
    np.expect(spatial::cdist(a, b, {spatial::metric::jaccard}), "cdist(a != 0, b != 0, 'jaccard')");
  };
  compare(0.0, 70, 299, 5), compare(0.0F, 70, 2, 31), compare(0.0F, 3, 9, 32), compare(0.0, 4, 20, 1101);
}

TEST(NumericsTiles, KeepDistancesInRangeAndSpreadNan) {
  for (const std::int64_t coordinates : {4, 64}) {
    const auto a = eval(from_host<double>({1e300, 1e-300, -2, NAN}, {4, 1}) * ones<double>(coordinates));
    const auto origin = zeros<double>({1, coordinates}), diagonal = ones<double>({1, coordinates});
    const double root = std::sqrt(coordinates);
    EXPECT_TRUE(holds(spatial::cdist(a, origin), {4, 1}, {root * 1e300, root * 1e-300, root * 2, NAN}, 8));
    EXPECT_TRUE(
        holds(spatial::cdist(a, origin, {spatial::metric::chebyshev}), {4, 1}, {1e300, 1e-300, 2, NAN}));
    EXPECT_TRUE(
        holds(spatial::cdist(a, diagonal, {spatial::metric::cosine}) + 1, {4, 1}, {1, 1, 3, NAN}, 16));
  }
}

TEST(NumericsTiles, LeaveNanOutOfExtremesAlongAnyAxes) {
  numpy np;
  const auto compare = [&]<class T>(T, const shape& extents, unsigned rarity) {
    array<T> x = np.sample<T>("x", extents, rarity) * linspace<T>(1, 2, extents[2]);
    x(0, S(), 0) = NAN, x(1, S(), 0) = -INFINITY, x(1, 0, 0) = NAN;
    np.let("x", x);
    np.expect(cu::nanmax(x), "np.nanmax(x)");
    np.expect(cu::nanmin(x(0)), "np.nanmin(x[0])");
    np.expect(cu::nanmax(x, {.axis = 1}), "np.nanmax(x, 1)");
    np.expect(cu::nanmin(x, {.axis = 2, .keepdims = true}), "np.nanmin(x, 2, keepdims=True)");
    np.expect(cu::nanmax(x, {.axis = {0, 2}}), "np.nanmax(x, (0, 2))");
  };
  compare(0.0, {2, 20000, 2}, 2), compare(0.0F, {3, 7, 2051}, 3), compare(0.0F, {2, 37, 1}, 2);
}

TEST(NumericsTiles, InterpolateRunsOfAscendingPoints) {
  numpy np;
  const auto xp = np.let("xp", from_host({0.0, 0.25, 0.26, 0.5, 1.0})),
             fp = np.let("fp", from_host({1.0, -2.0, 4.0, 4.0, 0.0}));
  array<double> x = linspace<double>(-0.5, 1.5, 4097);
  x(2500) = NAN, x(2600) = 0.1;
  np.let("x", x);
  np.expect(cu::interp(x, xp, fp, {.left = 7}), "np.interp(x, xp, fp, 7)");
  np.expect(cu::interp(flip(x), xp, fp), "np.interp(x[::-1], xp, fp)");
}

TEST(NumericsTiles, SelectQuantilesOfLongRows) {
  numpy np;
  constexpr std::int64_t length = 40000;
  array<double> x = np.sample<double>("x", {4, length});
  x(0) = sin(arange<double>(length)), x(1) = arange<double>(length) * -3, x(2, 777) = NAN;
  np.let("x", x);
  for (const int row : {0, 1, 2, 3}) {
    np.expect(quantile(x(row), {0.0, 0.3, 1.0}), "np.quantile(x[" + printed(row) + "], [0, 0.3, 1])");
  }
  np.expect(median(x, {.axis = 1}), "np.median(x, 1)");
  np.expect(median(astype<int>(x(1))), "np.median(x[1])");
}

TEST(NumericsTiles, AccumulateAtManyIndices) {
  numpy np;
  const auto compare = [&]<class T, class Index>(T, Index) {
    const auto values = np.sample<T>("v", 5000, 4000);
    const auto places = np.let("i", array<Index>(astype<Index>(arange(5000) * 7 % 18 - 9)));
    np.line("def at(f, v): t = np.zeros(9); f.at(t, i, v); return t");
    array<T> sums = zeros<T>(9), counts = zeros<T>(9), greatest = zeros<T>(9), least = zeros<T>(9);
    add_at(sums, places, values), add_at(counts, places, 1);
    cu::maximum_at(greatest, places, values), cu::minimum_at(least, places, values);
    np.expect(sums, "at(np.add, v)"), np.expect(counts, "at(np.add, 1)");
    np.expect(greatest, "at(np.maximum, v)"), np.expect(least, "at(np.minimum, v)");
    array<T> shorter = zeros<T>(8);
    EXPECT_REFUSED(index_error, (add_at(shorter, places, values), shorter.to_vector()), "out of range");
  };
  compare(0.0F, 0), compare(0.0, std::int64_t{}), compare(0, std::int64_t{});
}

TEST(NumericsTiles, GiveCovariancesOfManyObservations) {
  numpy np;
  const auto x = np.sample<double>("x", {7, 10001});
  np.expect(cu::cov(x), "np.cov(x)");
  np.expect(cu::cov(eval(transpose(x)), {.rowvar = false}), "np.cov(x)");
  const auto y = np.sample<float>("y", {66, 1100});
  np.expect(matmul(y, transpose(y)), "y @ y.T");
}

TEST(NumericsTiles, KeepTheirValuesWhenAnOperandIsOverwritten) {
  array<double> x = from_host({0.0, 3.0, 4.0, 0.0}, {2, 2}), v = from_host({0.0, 1.0, 2.0});
  const expr<double> greatest = cu::nanmax(x), gaps = spatial::cdist(x, x), line = cu::interp(x, v, v * 2);
  x(S()) = spatial::cdist(x, x) * 2, v(S()) = cu::interp(v, v, flip(v));
  EXPECT_TRUE(holds(x, {2, 2}, {0, 10, 10, 0}));
  EXPECT_TRUE(holds(v, {2, 1, 0}));
  EXPECT_EQ(greatest.item(), 4);
  EXPECT_TRUE(holds(gaps, {2, 2}, {0, 5, 5, 0}));
  EXPECT_TRUE(holds(line, {2, 2}, {0, 4, 4, 0}));
  EXPECT_EQ(cu::nanmin(x(0, 1)).item(), 10);
}

TEST(NumericsPlans, AreOneKernelWithNoTemporary) {
  const array<float> x = counting({64, 64}), v = counting(64);
  for (const expr<float>& each :
       {cu::sinc(cu::deg2rad(x)), cu::nan_to_num(x), cu::nanmax(x), cu::nanstd(x, {.axis = 1}), cu::ptp(x),
        cu::average(x, x), cu::gradient(x, {.axis = 0}), cu::trapezoid(x), cu::interp(x, v, v), cu::diag(v),
        cu::polyval(v(S(0, 8)), x), cu::unwrap(x), special::logsumexp(x, {.axis = 1}),
        spatial::cdist(x, x)}) {
    const auto plan = explain(each);
    EXPECT_EQ(plan.kernels + plan.temporaries, 1) << plan;
  }
}

TEST(NumericsArguments, MayBeListsNumbersOrLeftOut) {
  const auto x = from_host({0.0, 0.5, 2.0});
  EXPECT_TRUE(holds(cu::polyval({1, 2, 3}, x), {3, 4.25, 11}));
  EXPECT_TRUE(holds(cu::interp(x, {0, 1}, {3, 5.0}, {.right = 9}), {3, 4, 9}));
  EXPECT_TRUE(holds(cu::convolve(x, {1, 2}), {0, 0.5, 3, 4}));
  EXPECT_TRUE(holds(cu::correlate(x, {1, 2}), {1, 4.5}));
  EXPECT_TRUE(holds(cu::digitize(x, {0, 0.5}, {.right = true}), {0, 1, 2}));
  EXPECT_EQ(cu::logspace(0, 2).size(), 50);
  EXPECT_EQ(cu::geomspace(1, 8).size(), 50);
  EXPECT_DOUBLE_EQ(cu::deg2rad(30), M_PI / 6);
  EXPECT_DOUBLE_EQ(cu::rad2deg(M_PI), 180);
  static_assert(std::is_same_v<decltype(cu::deg2rad(30.0f)), float>);
  EXPECT_DOUBLE_EQ(special::erf(x(1)).item(), std::erf(0.5));
  EXPECT_NEAR(special::erfc(x(1)).item(), std::erfc(0.5), 1e-15);
}

TEST(NumericsErrors, NameTheCause) {
  const array<float> v = counting(4), a = counting({2, 3}), t = counting({2, 3, 4}), none = counting(0);
  EXPECT_REFUSED(shape_error, cu::diag(t), "(2, 3, 4)", "diagonal");
  EXPECT_REFUSED(shape_error, (cu::append(a, v, {.axis = 0})), "(2, 3)", "(4,)");
  EXPECT_REFUSED(index_error, (cu::insert(v, 5, 1)), "5", "-4 to 4");
  EXPECT_REFUSED(index_error, (cu::insert(v, from_host({0, -5}), 1)), "-5");
  EXPECT_REFUSED(shape_error, cu::rot90(v), "(4,)", "two different axes");
  EXPECT_REFUSED(error, (cu::geomspace(-1, 1, 3)), "-1", "one sign");
  EXPECT_REFUSED(index_error, (cu::unravel_index(from_host({1, 6}), {2, 3})), "6", "(2, 3)");
  EXPECT_REFUSED(shape_error, (cu::ravel_multi_index({from_host({1})}, {2, 3})), "1 arrays", "(2, 3)");
  EXPECT_REFUSED(index_error, (cu::ravel_multi_index({from_host({1, 2})}, 2)), "2 is not", "axis 0");
  EXPECT_REFUSED(error, (cu::unwrap(v, {.period = 0})), ".period");
  EXPECT_REFUSED(shape_error, cu::nanargmin(from_host({NAN})).item(), "NaN");
  EXPECT_REFUSED(shape_error, cu::nanmax(none), "(0,)");
  EXPECT_REFUSED(shape_error, (cu::average(a, v, {.axis = 1})), "weights", "(4,)", "(2, 3)");
  EXPECT_REFUSED(shape_error, cu::cov(t), "(2, 3, 4)");
  EXPECT_REFUSED(shape_error, (cu::cov(a, v)), "3 and 4 observations");
  EXPECT_REFUSED(shape_error, cu::gradient(a), "gradient", ".axis");
  EXPECT_REFUSED(shape_error, (cu::gradient(a, {.axis = 0, .edge_order = 2})), "at least 3");
  EXPECT_REFUSED(shape_error, (cu::trapezoid(a, v)), "(4,)", "(2, 3)");
  EXPECT_REFUSED(shape_error, (cu::interp(a, v, none)), "(4,)", "(0,)");
  EXPECT_REFUSED(shape_error, (cu::convolve(a, v)), "(2, 3)", "signal::convolve");
  EXPECT_REFUSED(shape_error, (cu::polyfit(v, a, 1)), "(2, 3)", "(4,)");
  EXPECT_REFUSED(error, (cu::polyfit(v, v, -1)), "degree of -1");
  EXPECT_REFUSED(linalg_error, (cu::polyfit(from_host({0.0f, 1.0f, NAN, 3.0f}), v, 1)), "polyfit met NaN");
  EXPECT_REFUSED(shape_error, cu::lexsort({v, none}), "(4,)", "(0,)");
  EXPECT_REFUSED(error, (cu::digitize(v, from_host({1, 3, 2}))), "sort them");
  EXPECT_REFUSED(shape_error, (cu::histogramdd(a, {.bins = {2, 2}})), "3 axes", ".bins for 2");
  EXPECT_REFUSED(shape_error, (cu::histogram2d(v, none, {.range = {{0, 1}, {0, 1}}})), "(4,)", "(0,)");
  EXPECT_REFUSED(index_error, (cu::maximum_at(v, from_host({4}), 1), synchronize()), "4");
  EXPECT_REFUSED(shape_error, (spatial::cdist(a, transpose(a))), "(2, 3)", "(3, 2)");
  EXPECT_REFUSED(error, (spatial::cdist(a, a, {spatial::metric::minkowski, 0})), ".p of 0");
}

}  // namespace
}  // namespace cupric::test
