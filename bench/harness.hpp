// What the array benchmarks share: inputs, checks of answers, timing and the command line.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cupric/cupric.hpp>
#include <functional>
#include <string>

namespace cu = cupric;

namespace bench {

using S = cu::slice;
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

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

inline void require_close(double got, double want, double tolerance = 1e-5) {
  if (!(std::abs(got - want) <= tolerance * (1 + std::abs(want)))) {
    throw std::runtime_error("got " + std::to_string(got) + " where " + std::to_string(want) + " is right");
  }
}

/// Compares the first, the last and a few other elements with the host's values.
inline void spot_check(const floats& result, const std::function<double(index_t)>& want,
                       double tolerance = 1e-5) {
  const floats flat = cu::reshape(result, -1);
  for (index_t part = 0; part <= 7; ++part) {
    const index_t i = (flat.size() - 1) * part / 7;
    require_close(flat(i).item(), want(i), tolerance);
  }
}

inline double host_sum(index_t count, const std::function<double(index_t)>& term) {
  double total = 0;
  for (index_t i = 0; i < count; ++i) total += term(i);
  return total;
}

/// Six standard deviations of the mean of that many uniform values, which spares the host adding them up.
inline double sampling_error(index_t count) { return 6 * std::sqrt(1.0 / 12 / count); }

/// One row of the table: its sizes, and its times once it has run.
struct trial {
  index_t n, side;
  double batch_seconds;
  double seconds = 0, first_seconds = 0;
  /// The most memory that the first call took beyond its result.
  index_t scratch_bytes = 0;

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
    cu::memory_pool().reset_peak();
    first_seconds = batch(1);
    const cu::pool_statistics memory = cu::memory_pool().statistics();
    scratch_bytes = memory.peak_bytes_used - memory.bytes_used;
    const auto calls = static_cast<int>(std::clamp(batch_seconds / batch(2), 2.0, 2000.0));
    std::array<double, 5> batches{};
    for (double& each : batches) each = batch(calls);
    std::ranges::sort(batches);
    seconds = batches[2];
    return result;
  }
};

/// Each row must ascend, and the sum must stay. That is exact, since the values are multiples of 2^-24.
template <class T>
void require_sorted(const cu::array<T>& sorted, const cu::array<T>& from) {
  require(cu::all(cu::diff(sorted) >= 0).item(), "the result does not ascend");
  require(cu::sum<double>(sorted).item() == cu::sum<double>(from).item(), "the result has other elements");
}

struct workload {
  const char* name;
  /// The least traffic through device memory, for each of the trial's `n` elements.
  int bytes_per_element;
  void (*run)(trial&);
};

struct settings {
  int log2_size;
  double batch_seconds;
};

/// Reads `[--log2-size N] [--batch-seconds S] [--list] [WORKLOAD ...]`, and gives the exit status. `report`
/// runs one row.
inline int run_workloads(int argc, char** argv, std::span<const workload> workloads, settings chosen,
                         void (*report)(const workload&, const settings&)) {
  std::vector<workload> rows;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    const auto row = std::ranges::find(workloads, word, &workload::name);
    if (row != workloads.end()) {
      rows.push_back(*row);
    } else if (word == "--log2-size" && i + 1 < argc) {
      chosen.log2_size = std::atoi(argv[++i]);
    } else if (word == "--batch-seconds" && i + 1 < argc) {
      chosen.batch_seconds = std::atof(argv[++i]);
    } else if (word == "--list") {
      for (const workload& each : workloads) std::puts(each.name);
      return 0;
    } else {
      std::fprintf(stderr, "%s is neither an option nor a workload; --list names the workloads\n", argv[i]);
      return 2;
    }
  }
  if (chosen.log2_size < 12 || chosen.log2_size > 30 || chosen.log2_size % 2 != 0) {
    std::fprintf(stderr, "--log2-size takes an even number from 12 to 30\n");
    return 2;
  }
  if (rows.empty()) rows.assign(workloads.begin(), workloads.end());
  int status = 0;
  for (const workload& row : rows) {
    try {
      report(row, chosen);
      std::fflush(stdout);
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "%s: %s\n", row.name, failure.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace bench
