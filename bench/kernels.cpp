// Times users' kernels and functions against their baselines, turn by turn in one process, and checks
// every contender's answer.
//
// usage: cupric_kernel_bench [--twin CUBIN] [--small]
#include <algorithm>
#include <chrono>
#include <optional>

#include "nvcc_twin.hpp"
#include "span_kernels.cuh"

namespace cu = cupric;

namespace {

using floats = cu::array<float>;

struct contender {
  std::string name;
  std::function<void()> call;
};

struct sizes {
  int elements = 1 << 27, side = 8192, product_side = 2048, bodies = 1 << 16, blocks = 2048;
  int rounds = 9;
  double batch_seconds = 0.03;
};
constexpr sizes small_sizes = {1 << 12, 64, 32, 256, 2, 1, 0};

/// Whole numbers below `limit` in no simple order. They keep float sums exact.
template <class T = float>
cu::array<T> scattered(const cu::shape& shape, unsigned limit) {
  auto out = cu::empty<T>(shape);
  const auto mixed = cu::arange<std::uint32_t>(out.size()) * 0x9e3779b9U;
  out.assign(cu::reshape(cu::astype<T>((((mixed ^ (mixed >> 15U)) * 0x846ca68bU) >> 16U) % limit), shape));
  return out;
}

class benchmark {
 public:
  benchmark(const sizes& size, const char* cubin) : size_(size) {
    if (cubin != nullptr) twin_.emplace(cubin);
  }

  void run() const {
    std::printf("Microseconds a call on %s, in the best round; each ratio is to the first of its group.\n",
                cu::current_device().name().c_str());
    time_saxpy("saxpy", size_.elements, true);
    time_transpose();
    time_sum();
    time_histogram();
    time_product();
    time_nbody();
    time_saxpy("launch", 32, false);
    time_statement();
    time_function();
  }

 private:
  /// The twin's launch, if there is a twin, and then cupric's.
  template <auto Kernel, class... Arguments>
  std::vector<contender> both(const char* name, const cu::launch_config& config,
                              const Arguments&... arguments) const {
    std::vector<contender> all;
    if (twin_) all.push_back({"nvcc, bare driver", twin_->launcher(name, config, arguments...)});
    all.push_back({"cupric", [=] { cu::launch<Kernel>(config, arguments...); }});
    return all;
  }

  double seconds_a_call(const contender& each, int calls) const {
    const auto wait = [&] { twin_ ? twin_->wait() : cu::synchronize(); };
    wait();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) each.call();
    wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  }

  /// `is_right` judges one call that starts with `output` at zero.
  template <class T>
  void race(const char* group, const std::vector<contender>& all, const cu::array<T>& output,
            const std::function<bool()>& is_right) const {
    for (const contender& each : all) {
      output.fill(T{});
      each.call();
      if (!is_right()) throw std::runtime_error(group + (" by " + each.name + " gave a wrong answer"));
    }
    const int calls = std::clamp(static_cast<int>(size_.batch_seconds / seconds_a_call(all[0], 3)), 1, 2000);
    // Short batches are noisier, and get more rounds for the same time.
    const int rounds = calls == 2000 ? 5 * size_.rounds : size_.rounds;
    std::vector<double> best(all.size(), INFINITY);
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < all.size(); ++i) best[i] = std::min(best[i], seconds_a_call(all[i], calls));
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      std::printf("%-12s%-26s%12.2f%9.3f\n", group, all[i].name.c_str(), best[i] * 1e6, best[i] / best[0]);
    }
    std::fflush(stdout);
  }

  void time_saxpy(const char* group, int n, bool with_spans) const {
    const floats x = scattered(n, 100), y = cu::empty(n);
    const cu::launch_config config{.threads = 256, .blocks = (n + 255) / 256};
    auto all = both<saxpy>("saxpy", config, n, 2.0f, x, y);
    if (with_spans) {
      all.push_back({"cupric, checked spans", [&] { cu::launch<saxpy_on_spans<true>>(config, 2, x, y); }});
      all.push_back({"cupric, unchecked spans", [&] { cu::launch<saxpy_on_spans<false>>(config, 2, x, y); }});
    }
    race(group, all, y, [&] { return cu::array_equal(y, 2 * x); });
  }

  void time_transpose() const {
    const int side = size_.side, tiles = side / transpose_tile;
    const floats in = scattered({side, side}, 10'000), out = cu::empty({side, side});
    const cu::launch_config config{.threads = {transpose_tile, transpose_rows}, .blocks = {tiles, tiles}};
    race("transpose", both<tiled_transpose>("tiled_transpose", config, side, side, in, out), out,
         [&] { return cu::array_equal(out, cu::transpose(in)); });
  }

  void time_sum() const {
    const floats x = scattered(size_.elements, 4), total = cu::empty(1);
    race("sum",
         both<shuffle_sum>("shuffle_sum", {.threads = 256, .blocks = size_.blocks}, size_.elements, x, total),
         total, [&] { return cu::allclose(total, cu::sum(x), {.rtol = 1e-4}); });
  }

  void time_histogram() const {
    const auto values = scattered<std::uint8_t>(size_.elements, 256);
    const auto counts = cu::empty<unsigned>(256);
    std::vector<unsigned> right(256);
    for (const std::uint8_t value : values.to_vector()) ++right[value];
    const cu::launch_config config{.threads = 256, .blocks = size_.blocks};
    race("histogram", both<byte_histogram>("byte_histogram", config, size_.elements, values, counts), counts,
         [&] { return counts.to_vector() == right; });
  }

  void time_product() const {
    const int n = size_.product_side, tiles = n / product_tile;
    const floats a = scattered({n, n}, 7), b = scattered({n, n}, 5), c = cu::empty({n, n});
    const cu::launch_config config{.threads = {product_tile, product_tile}, .blocks = {tiles, tiles}};
    auto all = both<tiled_product>("tiled_product", config, n, n, n, a, b, c);
    all.push_back({"cupric, checked spans", [&] { cu::launch<product_on_spans<true>>(config, a, b, c); }});
    all.push_back({"cupric, unchecked spans", [&] { cu::launch<product_on_spans<false>>(config, a, b, c); }});
    // The row sums of a product are the first factor times the row sums of the second.
    const cu::array<double> right = cu::sum(a * cu::sum<double>(b, {.axis = 1}), {.axis = 1});
    race("product", all, c, [&] { return cu::array_equal(cu::sum<double>(c, {.axis = 1}), right); });
  }

  void time_nbody() const {
    const int n = size_.bodies, threads = 256;
    const floats r = scattered({n, 3}, 1000);
    const auto body = CUPRIC_FN((float x, float y, float z) { return make_float4(x, y, z, 1); });
    const cu::array<float4> bodies = body(r(cu::slice(), 0), r(cu::slice(), 1), r(cu::slice(), 2));
    const auto velocities = cu::empty<float4>(n), moved = cu::empty<float4>(n);
    const cu::launch_config config{
        .threads = threads, .blocks = n / threads, .shared_bytes = threads * sizeof(float4)};
    const auto offsets = cu::astype<double>(r - r(-1));
    const auto squares = cu::sum(offsets * offsets, {.axis = 1}) + softening;
    const double pull = cu::sum(offsets(cu::slice(), 0) * cu::pow(squares, -1.5)).item();
    race("nbody", both<nbody_step>("nbody_step", config, n, 1.0f, bodies, velocities, moved), velocities,
         [&] { return std::abs(velocities(-1).item().x - pull) <= 1e-3 * std::abs(pull); });
  }

  /// The `small_fused` workload beside a bare launch, which only one process can compare steadily.
  void time_statement() const {
    const floats a = scattered(1024, 7), b = scattered(1024, 5), y = cu::empty(1024);
    floats c;
    auto all = both<saxpy>("saxpy", {}, 0, 0.0f, a, y);
    all.resize(1);
    all.push_back({"c = a * a + sin(b)", [&] { c = a * a + sin(b); }});
    race("statement", all, y, [&] {
      return !cu::any(y).item() && (c.size() == 0 || cu::allclose(c - a * a, sin(b), {.atol = 1e-4}));
    });
  }

  void time_function() const {
    const floats a = scattered(size_.elements, 7), b = scattered(size_.elements, 5),
                 c = cu::empty(size_.elements);
    const auto leaky = CUPRIC_FN((float v, float k) { return v > 0 ? v : k * v; });
    const auto built_in = [&] {
      const auto v = a - b;
      c.assign(cu::where(v > 0, v, 0.25f * v) * 2 + b);
    };
    race("function", {{"built-ins", built_in}, {"CUPRIC_FN", [&] { c.assign(leaky(a - b, 0.25f) * 2 + b); }}},
         c, [&] { return cu::array_equal(c, cu::maximum(2 * (a - b), (a - b) / 2) + b); });
  }

  sizes size_;
  std::optional<nvcc_twin> twin_;
};

}  // namespace

int main(int argc, char** argv) {
  sizes size;
  const char* cubin = nullptr;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--twin" && i + 1 < argc) {
      cubin = argv[++i];
    } else if (word == "--small") {
      size = small_sizes;
    } else {
      std::fprintf(stderr, "usage: cupric_kernel_bench [--twin CUBIN] [--small]\n");
      return 2;
    }
  }
  try {
    benchmark(size, cubin).run();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
