// Times NVRTC on seeded random statements that are heavy in integer division, gathers and views.
#include <cstdlib>
#include <ctime>
#include <cupric/detail/statistics.hpp>
#include <random>

#include "harness.hpp"

namespace {

using bench::index_t;
using bench::S;

constexpr double max_seconds = 2, max_medians = 10;

/// Builds one statement over a table. No call draws twice among its arguments, whose order is not fixed.
template <class T>
class statement {
 public:
  explicit statement(unsigned seed) : random_(seed) {
    rows_ = std::array{27, 64, 169, 256, 2197}.at(below(5));
    columns_ = std::array{3, 16, 27, 128, 169}.at(below(5));
  }

  std::vector<T> run() {
    const cu::expr<T> table = operations(4 + below(28)) + cu::broadcast_to(numbers({1}), {rows_, columns_});
    switch (below(8)) {
      case 0: return cu::eval(cu::max(table, {.axis = below(2)})).to_vector();
      case 1: return cu::eval(cu::astype<T>(cu::sum(table))).to_vector();
      default: return cu::eval(table).to_vector();
    }
  }

 private:
  using value = cu::expr<T>;

  int below(int count) { return static_cast<int>(random_() % count); }

  cu::array<T> numbers(const cu::shape& extents) {
    index_t count = 1;
    for (const index_t extent : extents) count *= extent;
    std::vector<T> values(count);
    for (T& each : values) each = static_cast<T>(below(200) - 50);
    return cu::from_host(values, extents);
  }

  value leaf() {
    switch (below(7)) {
      case 0: return numbers({rows_, 1});
      case 1: return numbers({columns_});
      case 2: return cu::transpose(numbers({columns_, rows_}));
      case 3: return numbers({rows_ + 1, 2 * columns_})(S(1, rows_ + 1), S(0, 2 * columns_, 2));
      case 4: return cu::astype<T>(cu::reshape(cu::arange(rows_ * columns_), {rows_, columns_}));
      default: return numbers({rows_, columns_});
    }
  }

  value operations(int count) {
    if (count == 0) return leaf();
    const int choice = below(20);
    if (choice < 5) {
      const int on_the_left = below(count);
      const value left = operations(on_the_left), right = operations(count - 1 - on_the_left);
      return combined(left, right);
    }
    const value x = operations(count - 1);
    return choice < 15 ? combined(x, static_cast<T>(2 + below(100))) : rearranged(x);
  }

  value combined(const value& a, const auto& b) {
    switch (below(9)) {
      case 0: return a + b;
      case 1: return a - b;
      case 2: return a * b;
      case 3: return cu::floor_divide(a, b);
      case 4: return cu::remainder(a, b);
      case 5:
      case 6: return a / b;
      default: return a % b;
    }
  }

  value rearranged(const value& x) {
    const value table = cu::broadcast_to(x, {rows_, columns_});
    const int axis = below(2);
    switch (below(6)) {
      case 0: return cu::roll(table, 1 + below(1000), {.axis = axis});
      case 1: return cu::roll(table, 1 + below(1000));
      case 2: return cu::flip(table, {.axis = axis});
      case 3: return cu::reshape(cu::transpose(table), {rows_, columns_});
      case 4: return cu::tile(table, {2, 2})(S(1, rows_ + 1), S(1, columns_ + 1));
      default: return cu::take(numbers({97}), x % T{97});
    }
  }

  std::mt19937 random_;
  index_t rows_, columns_;
};

struct timing {
  double seconds, processor_seconds;
  unsigned seed;
  index_t kernels;
};

/// Waiting also counts a busy machine's other work, and processor time also counts kernels that compile side
/// by side. So the lesser is nearest to the wait on an idle machine.
template <class T>
timing time_statement(unsigned seed) {
  const index_t compiled_before = cu::detail::current_statistics().kernels_compiled;
  const std::clock_t processor_start = std::clock();
  const auto start = std::chrono::steady_clock::now();
  const std::vector<T> values = statement<T>(seed).run();
  const double waited = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
               computed = static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC;
  const timing taken{std::min(waited, computed), computed, seed,
                     cu::detail::current_statistics().kernels_compiled - compiled_before};
  if (cu::current_device().is_gpu()) {
    const cu::device_scope on(cu::device::cpu());
    if (statement<T>(seed).run() != values)
      throw std::runtime_error("the GPU and the CPU disagree on seed " + std::to_string(seed));
  }
  return taken;
}

timing time_seed(unsigned seed) {
  // A third of the statements reach the kernels for large arrays.
  cu::detail::set_min_staged_size(seed % 3 == 0 ? 1 : 1 << 20);
  switch (seed % 7) {
    case 0: return time_statement<std::int8_t>(seed);
    case 1: return time_statement<std::int16_t>(seed);
    case 2: return time_statement<std::uint32_t>(seed);
    case 3:
    case 4: return time_statement<std::int64_t>(seed);
    default: return time_statement<int>(seed);
  }
}

/// Says whether the slowest is within the limits.
bool report(std::vector<timing> times) {
  std::erase_if(times, [](const timing& each) { return each.kernels == 0; });
  bench::require(!times.empty(), "nothing was compiled; use a GPU, or set CUPRIC_VERIFY=sm_90");
  std::ranges::sort(times, std::greater(), &timing::seconds);
  const double median = times[times.size() / 2].seconds;
  std::printf("%zu statements, median %.3f s, slowest %.3f s (%.1f medians)\n", times.size(), median,
              times[0].seconds, times[0].seconds / median);
  for (const timing& each : std::span(times).first(std::min<std::size_t>(times.size(), 5)))
    std::printf("  seed %u: %.3f s; %.3f s of processor time in %d kernels\n", each.seed, each.seconds,
                each.processor_seconds, static_cast<int>(each.kernels));
  return times[0].seconds <= std::min(max_seconds, max_medians * median);
}

}  // namespace

int main(int argc, char** argv) try {
  unsigned count = 3000, first_seed = 0, shard = 0, shards = 1;
  const std::array<std::pair<std::string_view, unsigned*>, 4> options{
      {{"--count", &count}, {"--first-seed", &first_seed}, {"--shard", &shard}, {"--shards", &shards}}};
  for (int i = 1; i < argc; i += 2) {
    const auto* option = std::ranges::find(options, argv[i], [](const auto& each) { return each.first; });
    bench::require(option != options.end() && i + 1 < argc,
                   "the options are --count N, --first-seed N, --shard I and --shards N");
    *option->second = static_cast<unsigned>(std::stoul(argv[i + 1]));
  }
  bench::require(shard < shards, "--shard counts from 0, and must be less than --shards");
  // A cache that cannot exist, so that every kernel is compiled.
  setenv("CUPRIC_CACHE_DIR", "/dev/null/cache", 1);
  // The first statement also loads NVRTC.
  cu::eval(cu::arange(3) + 1);
  std::vector<timing> times;
  for (unsigned index = shard; index < count; index += shards) times.push_back(time_seed(first_seed + index));
  return report(times) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
