// Times the workloads of peers.py through cupric's public API, in the same way, and checks each answer.
//
// usage: cupric_bench [--log2-size N] [--batch-seconds S] [--list] [WORKLOAD ...]
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cupric/cupric.hpp>
#include <functional>
#include <string>

namespace cu = cupric;

namespace {

using floats = cu::array<float>;
using index_t = std::int64_t;

template <class Word>
auto hash_to_24_bits(const Word& word) {
  const auto once = (word ^ (word >> 16U)) * 0x7feb352dU;
  const auto twice = (once ^ (once >> 15U)) * 0x846ca68bU;
  return (twice ^ (twice >> 16U)) >> 8U;
}

/// Uniform values in [0, 1) on the device, any of which the host can work out for itself.
class input {
 public:
  input(const cu::shape& shape, std::uint32_t seed) : offset_(seed * 0x9e3779b9U) {
    index_t count = 1;
    for (const index_t extent : shape) count *= extent;
    const auto hashed = hash_to_24_bits(cu::arange<std::uint32_t>(count) + offset_);
    values = cu::reshape(cu::eval(cu::astype<float>(hashed) * 0x1p-24f), shape);
  }

  double operator[](index_t i) const {
    return hash_to_24_bits(static_cast<std::uint32_t>(i) + offset_) * 0x1p-24;
  }

  floats values;

 private:
  std::uint32_t offset_;
};

void require_close(double got, double want, double tolerance = 1e-5) {
  if (!(std::abs(got - want) <= tolerance * (1 + std::abs(want)))) {
    throw std::runtime_error("got " + std::to_string(got) + " where " + std::to_string(want) + " is right");
  }
}

/// Compares the first, the last and a few other elements with the host's values.
void spot_check(const floats& result, const std::function<double(index_t)>& want, double tolerance = 1e-5) {
  const floats flat = cu::reshape(result, -1);
  for (index_t part = 0; part <= 7; ++part) {
    const index_t i = (flat.size() - 1) * part / 7;
    require_close(flat(i).item(), want(i), tolerance);
  }
}

double host_sum(index_t count, const std::function<double(index_t)>& term) {
  double total = 0;
  for (index_t i = 0; i < count; ++i) total += term(i);
  return total;
}

/// One row of the table: its sizes, and its times once it has run.
struct trial {
  index_t n, side;
  double batch_seconds;
  double seconds = 0, first_seconds = 0;

  /// The median over batches of calls, with the device drained after each. Gives the last result.
  template <class Call>
  auto time(const Call& call) {
    decltype(call()) result{};
    const auto batch = [&](int calls) {
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < calls; ++i) result = call();
      cu::synchronize();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
    };
    cu::synchronize();
    first_seconds = batch(1);
    const auto calls = static_cast<int>(std::clamp(batch_seconds / batch(2), 2.0, 2000.0));
    std::array<double, 5> batches{};
    for (double& each : batches) each = batch(calls);
    std::ranges::sort(batches);
    seconds = batches[2];
    return result;
  }
};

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
  using S = cu::slice;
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

/// Six standard deviations of the mean of that many uniform values, which spares the host adding them up.
double sampling_error(index_t count) { return 6 * std::sqrt(1.0 / 12 / count); }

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

void small_sum_to_host(trial& t) {
  const input a(1024, 1);
  const float total = t.time([&] { return cu::sum(a.values).item(); });
  require_close(total, host_sum(1024, [&](index_t i) { return a[i]; }));
}

struct workload {
  const char* name;
  /// The least traffic through device memory, for each of the trial's `n` elements.
  int bytes_per_element;
  void (*run)(trial&);
};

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
    {"small_fused", 0, [](trial& t) { fused(t, 1024); }},
    {"small_sum_to_host", 0, small_sum_to_host},
};

/// Prints the row's JSON line, or why it has none.
bool report(const workload& row, trial t) {
  try {
    row.run(t);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s: %s\n", row.name, failure.what());
    return false;
  }
  std::printf(R"({"peer": "cupric", "workload": "%s", "us": %.2f, "gb_per_s": %.0f, "first_call_ms": %.0f, )"
              R"("device": "%s"})"
              "\n",
              row.name, t.seconds * 1e6, row.bytes_per_element * t.n / t.seconds / 1e9, t.first_seconds * 1e3,
              cu::current_device().name().c_str());
  std::fflush(stdout);
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  int log2_size = 28;
  double batch_seconds = 0.05;
  std::vector<workload> chosen;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    const auto* row = std::ranges::find(workloads, word, &workload::name);
    if (row != std::end(workloads)) {
      chosen.push_back(*row);
    } else if (word == "--log2-size" && i + 1 < argc) {
      log2_size = std::atoi(argv[++i]);
    } else if (word == "--batch-seconds" && i + 1 < argc) {
      batch_seconds = std::atof(argv[++i]);
    } else if (word == "--list") {
      for (const workload& each : workloads) std::puts(each.name);
      return 0;
    } else {
      std::fprintf(stderr, "%s is neither an option nor a workload; --list names the workloads\n", argv[i]);
      return 2;
    }
  }
  if (log2_size < 12 || log2_size > 30 || log2_size % 2 != 0) {
    std::fprintf(stderr, "--log2-size takes an even number from 12 to 30\n");
    return 2;
  }
  if (chosen.empty()) chosen.assign(std::begin(workloads), std::end(workloads));
  const trial sizes{index_t{1} << log2_size, index_t{1} << log2_size / 2, batch_seconds};
  bool all_right = true;
  for (const workload& row : chosen) all_right &= report(row, sizes);
  return all_right ? 0 : 1;
}
