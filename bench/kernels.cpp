// Times users' kernels and functions against their baselines, turn by turn in one process, and checks
// every contender's answer.
//
// usage: cupric_kernel_bench [--twin CUBIN] [--small]
#include "race.hpp"
#include "span_kernels.cuh"

namespace {

using floats = cu::array<float>;

struct sizes {
  int elements = 1 << 27, side = 8192, product_side = 2048, bodies = 1 << 16, blocks = 2048;
};
constexpr sizes small_sizes = {1 << 12, 64, 32, 256, 2};

class benchmark : public racetrack {
 public:
  benchmark(bool is_small, const char* cubin)
      : racetrack(is_small, cubin), size_(is_small ? small_sizes : sizes()) {}

  void run() const {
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
};

}  // namespace

int main(int argc, char** argv) { return run_races<benchmark>(argc, argv); }
