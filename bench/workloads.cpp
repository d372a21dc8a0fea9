// Times the workloads of peers.py through cupric's public API, in the same way, and checks each answer.
//
// usage: cupric_bench [--log2-size N] [--batch-seconds S] [--list] [WORKLOAD ...]
#include "harness.hpp"

namespace bench {
namespace {

void copy(trial& t) {
  const input a(t.n, 1);
  spot_check(t.time([&] { return cu::copy(a.values); }), [&](index_t i) { return a[i]; });
}

void fused(trial& t, index_t count) {
  const input a(count, 1), b(count, 2);
  const floats c = t.time([&]() -> floats { return a.values * a.values + sin(b.values); });
  spot_check(c, [&](index_t i) { return a[i] * a[i] + std::sin(b[i]); });
}

void broadcast(trial& t) {
  const input x({t.side, t.side}, 1), m({1, t.side}, 2), s({t.side, 1}, 3);
  const floats y = t.time([&]() -> floats { return (x.values - m.values) * s.values; });
  spot_check(y, [&](index_t i) { return (x[i] - m[i % t.side]) * s[i / t.side]; });
}

void transpose_add(trial& t) {
  const input a({t.side, t.side}, 1), b({t.side, t.side}, 2);
  const floats c = t.time([&]() -> floats { return a.values + cu::transpose(b.values); });
  spot_check(c, [&](index_t i) { return a[i] + b[i % t.side * t.side + i / t.side]; });
}

void stencil(trial& t) {
  const input grid({t.side, t.side}, 1);
  const floats& u = grid.values;
  const floats smoothed = t.time([&]() -> floats {
    return 0.25 *
           (u(S({}, -2), S(1, -1)) + u(S(2, {}), S(1, -1)) + u(S(1, -1), S({}, -2)) + u(S(1, -1), S(2, {})));
  });
  spot_check(smoothed, [&](index_t i) {
    const index_t centre = (i / (t.side - 2) + 1) * t.side + i % (t.side - 2) + 1;
    return 0.25 * (grid[centre - t.side] + grid[centre + t.side] + grid[centre - 1] + grid[centre + 1]);
  });
}

/// The prices of a call and a put, from arrays or from plain numbers.
template <class X>
auto option_prices(const X& spot, const X& strike, const X& years) {
  const auto s = 5 + 25 * spot;
  const auto k = 1 + 99 * strike;
  const auto t = 0.25 + 9.75 * years;
  const auto spread = 0.3 * sqrt(t);
  const auto d1 = (log(s / k) + 0.065 * t) / spread;
  const auto p1 = 0.5 + 0.5 * erf(d1 * 0.70710678);
  const auto p2 = 0.5 + 0.5 * erf((d1 - spread) * 0.70710678);
  const auto discounted = k * exp(-0.02 * t);
  return std::pair(s * p1 - discounted * p2, discounted * (1 - p2) - s * (1 - p1));
}

void black_scholes(trial& t) {
  const input spot(t.n / 4, 1), strike(t.n / 4, 2), years(t.n / 4, 3);
  const auto [calls, puts] = t.time([&] {
    const auto [call, put] = option_prices(spot.values, strike.values, years.values);
    return cu::eval(call, put);
  });
  const auto on_host = [&](index_t i) { return option_prices(spot[i], strike[i], years[i]); };
  const auto call_on_host = [&](index_t i) { return on_host(i).first; };
  const auto put_on_host = [&](index_t i) { return on_host(i).second; };
  spot_check(calls, call_on_host, 1e-4);
  spot_check(puts, put_on_host, 1e-4);
}

void sum(trial& t) {
  const input a(t.n, 1);
  const floats total = t.time([&]() -> floats { return cu::sum(a.values); });
  require_close(total.item() / t.n, 0.5, sampling_error(t.n));
}

void distance(trial& t) {
  const input a(t.n, 1), b(t.n, 2);
  const floats total =
      t.time([&]() -> floats { return cu::sum((a.values - b.values) * (a.values - b.values)); });
  require_close(total.item() / t.n, 1.0 / 6, sampling_error(t.n));
}

void sum_along(trial& t, index_t columns, int axis) {
  const index_t rows = t.n / columns;
  const input a({rows, columns}, 1);
  const floats sums = t.time([&]() -> floats { return cu::sum(a.values, {.axis = axis}); });
  const index_t length = axis == 0 ? rows : columns;
  if (length > t.side) {
    const auto half = [](index_t) { return 0.5; };
    return spot_check(sums / length, half, sampling_error(length));
  }
  spot_check(sums, [&](index_t i) {
    return host_sum(length, [&](index_t j) { return axis == 0 ? a[j * columns + i] : a[i * columns + j]; });
  });
}

void argmax(trial& t) {
  const input a(t.n, 1);
  const auto position = t.time([&]() -> cu::array<index_t> { return cu::argmax(a.values); });
  require_close(a[position.item()], cu::max(a.values).item(), 0);
}

void softmax(trial& t) {
  constexpr index_t width = 4096;
  const input x({t.n / width, width}, 1);
  const floats y = t.time([&]() -> floats {
    const auto e = exp(x.values - cu::max(x.values, {.axis = 1, .keepdims = true}));
    return e / cu::sum(e, {.axis = 1, .keepdims = true});
  });
  const auto on_host = [&](index_t i) {
    return std::exp(x[i]) / host_sum(width, [&](index_t j) { return std::exp(x[i - i % width + j]); });
  };
  spot_check(y, on_host, 1e-8);
}

void cumsum(trial& t) {
  const input a(t.n, 1);
  const floats totals = t.time([&]() -> floats { return cu::cumulative_sum(a.values); });
  spot_check(totals, [&](index_t i) { return cu::sum<double>(a.values(S(i + 1))).item(); });
}

void filter(trial& t) {
  const input a(t.n, 1);
  const floats kept = t.time([&]() -> floats { return a.values[a.values > 0.5f]; });
  const auto kept_before = [&](index_t i) { return cu::count_nonzero(a.values(S(i)) > 0.5f).item(); };
  require_close(kept.size(), kept_before(t.n), 0);
  for (index_t i = 0; i < t.n; i += t.n / 64 - 1) {
    if (a[i] > 0.5) require_close(kept(kept_before(i)).item(), a[i], 0);
  }
}

void sort(trial& t) {
  const input a(t.n / 4, 1);
  require_sorted(t.time([&] { return cu::sort(a.values); }), a.values);
}

void matmul(trial& t) {
  const index_t side = t.side / 2;
  const input a({side, side}, 1), b({side, side}, 2);
  spot_check(t.time([&] { return cu::matmul(a.values, b.values); }), [&](index_t i) {
    return host_sum(side, [&](index_t k) { return a[i - i % side + k] * b[k * side + i % side]; });
  });
}

void small_sum_to_host(trial& t) {
  const input a(1024, 1);
  const float total = t.time([&] { return cu::sum(a.values).item(); });
  require_close(total, host_sum(1024, [&](index_t i) { return a[i]; }));
}

constexpr workload workloads[] = {
    {"copy", 8, copy},
    {"fused", 12, [](trial& t) { fused(t, t.n); }},
    {"broadcast", 8, broadcast},
    {"transpose_add", 12, transpose_add},
    {"stencil", 8, stencil},
    {"black_scholes", 5, black_scholes},
    {"sum", 4, sum},
    {"distance", 8, distance},
    {"sum_axis0", 4, [](trial& t) { sum_along(t, t.side, 0); }},
    {"sum_axis1", 4, [](trial& t) { sum_along(t, t.side, 1); }},
    {"skinny_axis0", 4, [](trial& t) { sum_along(t, 4, 0); }},
    {"skinny_axis1", 5, [](trial& t) { sum_along(t, 4, 1); }},
    {"argmax", 4, argmax},
    {"softmax", 8, softmax},
    {"cumsum", 8, cumsum},
    {"filter", 6, filter},
    {"sort", 0, sort},
    {"matmul", 0, matmul},
    {"small_fused", 0, [](trial& t) { fused(t, 1024); }},
    {"small_sum_to_host", 0, small_sum_to_host},
};

void report(const workload& row, const settings& chosen) {
  trial t{index_t{1} << chosen.log2_size, index_t{1} << chosen.log2_size / 2, chosen.batch_seconds};
  row.run(t);
  std::printf(R"({"peer": "cupric", "workload": "%s", "us": %.2f, "gb_per_s": %.0f, "first_call_ms": %.0f, )"
              R"("device": "%s"})"
              "\n",
              row.name, t.seconds * 1e6, row.bytes_per_element * t.n / t.seconds / 1e9, t.first_seconds * 1e3,
              cu::current_device().name().c_str());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_workloads(argc, argv, bench::workloads, {.log2_size = 28, .batch_seconds = 0.05},
                              bench::report);
}
