// Times scans, sorts, indexing and draws at a size and at ten times that size, and checks each answer.
//
// usage: cupric_algorithm_bench [--log2-size N] [--batch-seconds S] [--list] [WORKLOAD ...]
#include <cupric/kernel.hpp>
#include <cupric/linalg.hpp>

#include "harness.hpp"

namespace bench {
namespace {

using ints = cu::array<int>;

/// Scattered evenly from 0 to `limit - 1`.
ints places_below(index_t limit, index_t count) {
  return cu::astype<int>(cu::astype<double>(input(count, 9).values) * limit);
}

void scan_along(trial& t, index_t columns, int axis) {
  const input a({t.n / columns, columns}, 1);
  const floats totals = t.time([&]() -> floats { return cu::cumulative_sum(a.values, {.axis = axis}); });
  spot_check(totals, [&](index_t i) {
    const index_t step = axis == 0 ? columns : 1, count = 1 + (axis == 0 ? i / columns : i % columns);
    return host_sum(count, [&](index_t back) { return a[i - back * step]; });
  });
}

void sort_rows(trial& t, index_t columns) {
  const input a({t.n / columns, columns}, 1);
  require_sorted(t.time([&] { return cu::sort(a.values); }), a.values);
}

void sort_doubles(trial& t) {
  const cu::array<double> a = input(t.n, 1).values;
  // All 64 bits take part, and the fraction that is added is lost again in float.
  const cu::array<double> keys = a * (1 + 0x1p-28 * a);
  require_sorted<float>(cu::astype<float>(t.time([&] { return cu::sort(keys); })), input(t.n, 1).values);
}

void sort_by_comparison(trial& t) {
  const input a(t.n, 1);
  const auto less = CUPRIC_FN((float u, float v) { return u < v; });
  require_sorted(t.time([&] { return cu::sort(a.values, less); }), a.values);
}

void argsort(trial& t) {
  const input a(t.n, 1);
  require_sorted<float>(a.values[t.time([&] { return cu::argsort(a.values); })], a.values);
}

void top_k(trial& t) {
  const input a(t.n, 1);
  const auto top = t.time([&] { return cu::top_k(a.values, 100); });
  const floats sorted = cu::sort(a.values);
  spot_check(
      top.values, [&](index_t i) { return sorted(-1 - i).item(); }, 0);
  spot_check(
      top.values, [&](index_t i) { return a[top.indices(i).item()]; }, 0);
}

void unique(trial& t) {
  const index_t limit = t.n / 64;
  const ints a = places_below(limit, t.n);
  const auto values = t.time([&] { return cu::unique_values(a); }).to_vector();
  require(std::ssize(values) == limit && std::ranges::is_sorted(values), "the values are not 0, 1, 2, ...");
}

void gather(trial& t, index_t columns) {
  const input a({t.n / columns, columns}, 1);
  const ints places = places_below(t.n / columns, t.n / columns);
  const floats taken = t.time([&]() -> floats { return a.values[places]; });
  spot_check(
      taken, [&](index_t i) { return a[places(i / columns).item() * columns + i % columns]; }, 0);
}

void stencil(trial& t, bool periodic) {
  const index_t rows = t.n / t.side, columns = t.side, border = periodic ? 0 : 1;
  const input grid({rows, columns}, 1);
  const floats& u = grid.values;
  const floats sums = t.time([&]() -> floats {
    if (periodic)
      return roll(u, 1, {.axis = 0}) + roll(u, -1, {.axis = 0}) + roll(u, 1, {.axis = 1}) +
             roll(u, -1, {.axis = 1});
    return u(S({}, -2), S(1, -1)) + u(S(2, {}), S(1, -1)) + u(S(1, -1), S({}, -2)) + u(S(1, -1), S(2, {}));
  });
  spot_check(sums, [&](index_t i) {
    const index_t row = rows + i / sums.shape()[1] + border, column = columns + i % sums.shape()[1] + border;
    const auto at = [&](int down, int right) {
      return grid[(row + down) % rows * columns + (column + right) % columns];
    };
    return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1);
  });
}

void add_at(trial& t, index_t bins) {
  const input a(t.n, 1);
  const ints places = places_below(bins, t.n);
  const floats totals = t.time([&] {
    floats into = cu::zeros(bins);
    cu::add_at(into, places, a.values);
    return into;
  });
  spot_check(
      totals, [&](int bin) { return cu::sum(cu::where(places == bin, a.values, 0)).item(); }, 1e-3);
}

void histogram(trial& t) {
  const input a(t.n, 1);
  const auto counts = t.time([&] {
    return cu::histogram(a.values, {.bins = 256, .range = {{0, 1}}}).counts;
  });
  for (const int bin : {0, 100, 255}) {
    require_close(counts(bin).item(), cu::count_nonzero(floor(a.values * 256) == bin).item(), 0);
  }
}

void weighted_bincount(trial& t) {
  const input a(t.n, 1);
  const ints places = places_below(1024, t.n);
  const floats totals = t.time([&] { return cu::bincount(places, a.values); });
  spot_check(
      totals, [&](int bin) { return cu::sum(cu::where(places == bin, a.values, 0)).item(); }, 1e-3);
}

/// Of signs, since so many other factors would leave the range or gather too much rounding to check.
void product(trial& t, bool running) {
  const floats factors = cu::where(input(t.n, 1).values < 0.5f, -1.0f, 1.0f);
  const floats products =
      t.time([&]() -> floats { return running ? cu::cumulative_prod(factors) : cu::prod(factors); });
  require_close(cu::reshape(products, -1)(-1).item(), cu::count_nonzero(factors < 0).item() % 2 ? -1 : 1, 0);
}

void complex_divide(trial& t) {
  using numbers = cu::array<std::complex<float>>;
  const numbers a = input(t.n, 1).values + std::complex<float>(0, 0.5), b = a * std::complex<float>(0, 2);
  spot_check(imag(t.time([&]() -> numbers { return b / a; })), [](index_t) { return 2; });
}

void norm_of_order(trial& t, double order) {
  const input a(t.n, 1);
  const floats norm = t.time([&]() -> floats { return cu::linalg::vector_norm(a.values, {.ord = order}); });
  require_close(norm.item(), std::pow(t.n / (order + 1), 1 / order), sampling_error(t.n));
}

template <class Draw>
void draws(trial& t, double mean_square, const Draw& draw) {
  cu::random::generator rng(1);
  const floats x = t.time([&]() -> floats { return draw(rng, t.n); });
  require_close(cu::sum(x * x).item() / t.n, mean_square, 3 * sampling_error(t.n));
}

void monte_carlo(trial& t) {
  cu::random::generator rng(1);
  const auto inside = t.time(
      [&] { return cu::eval(cu::count_nonzero(square(rng.uniform(t.n)) + square(rng.uniform(t.n)) < 1)); });
  require_close(double(inside.item()) / t.n, M_PI / 4, sampling_error(t.n));
}

constexpr workload workloads[] = {
    {"scan_axis0", 8, [](trial& t) { scan_along(t, t.side, 0); }},
    {"scan_axis1", 8, [](trial& t) { scan_along(t, t.side, 1); }},
    {"scan_short_rows", 8, [](trial& t) { scan_along(t, 16, 1); }},
    {"sort", 8, [](trial& t) { sort_rows(t, t.n); }},
    {"sort_rows_of_32", 8, [](trial& t) { sort_rows(t, 32); }},
    {"sort_rows_of_1024", 8, [](trial& t) { sort_rows(t, 1024); }},
    {"sort_doubles", 16, sort_doubles},
    {"sort_by_comparison", 8, sort_by_comparison},
    {"argsort", 12, argsort},
    {"top_100", 4, top_k},
    {"unique", 4, unique},
    {"gather", 12, [](trial& t) { gather(t, 1); }},
    {"take_rows", 8, [](trial& t) { gather(t, 256); }},
    {"sliced_stencil", 8, [](trial& t) { stencil(t, false); }},
    {"roll_stencil", 8, [](trial& t) { stencil(t, true); }},
    {"add_at_few_bins", 8, [](trial& t) { add_at(t, 1024); }},
    {"add_at_many_bins", 8, [](trial& t) { add_at(t, 1 << 20); }},
    {"histogram", 4, histogram},
    {"weighted_bincount", 8, weighted_bincount},
    {"prod", 4, [](trial& t) { product(t, false); }},
    {"cumulative_prod", 8, [](trial& t) { product(t, true); }},
    {"complex_divide", 24, complex_divide},
    {"norm_of_order_3", 4, [](trial& t) { norm_of_order(t, 3); }},
    {"norm_of_order_2.5", 4, [](trial& t) { norm_of_order(t, 2.5); }},
    {"uniform", 4, [](trial& t) { draws(t, 1.0 / 3, [](auto& rng, index_t n) { return rng.uniform(n); }); }},
    {"normal", 4, [](trial& t) { draws(t, 1, [](auto& rng, index_t n) { return rng.normal(n); }); }},
    {"rand", 4, [](trial& t) { draws(t, 1.0 / 3, [](auto&, index_t n) { return cu::rand(n); }); }},
    {"randn", 4, [](trial& t) { draws(t, 1, [](auto&, index_t n) { return cu::randn(n); }); }},
    {"monte_carlo", 0, monte_carlo},
};

void report(const workload& row, const settings& chosen) {
  trial small{index_t{1} << chosen.log2_size, index_t{1} << chosen.log2_size / 2, chosen.batch_seconds};
  trial large{10 * small.n, small.side, chosen.batch_seconds};
  if (static bool started = false; !std::exchange(started, true)) {
    cu::seed(1);
    std::printf("%s, with %s elements and ten times as many. GB/s counts each input and result once.\n%-20s",
                cu::current_device().name().c_str(), std::to_string(small.n).c_str(), "workload");
    for (int i = 0; i < 2; ++i) std::printf("%12s%7s%12s", "us", "GB/s", "scratch MB");
    std::printf("%8s%10s\n", "growth", "first ms");
  }
  row.run(small);
  row.run(large);
  std::printf("%-20s", row.name);
  for (const trial& t : {small, large}) {
    std::printf("%12.1f%7.0f%12.2f", t.seconds * 1e6, row.bytes_per_element * t.n / t.seconds / 1e9,
                t.scratch_bytes / 1e6);
  }
  std::printf("%8.1f%10.0f\n", large.seconds / small.seconds, small.first_seconds * 1e3);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_workloads(argc, argv, bench::workloads, {.log2_size = 24, .batch_seconds = 0.005},
                              bench::report);
}
