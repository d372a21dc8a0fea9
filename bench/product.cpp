// Times matrix products with what precedes and follows them, and prints a JSON line for each.
//
// usage: cupric_product_bench [--small] [--once] [--sweep] [--tiles] [--shard I N]
//
// By default it runs a few named cases beside their floors. --sweep runs 100 seeded shapes, layouts and types
// with an element-wise tail, beside cuBLAS followed by a kernel. --tiles also times each tile of the tiled
// GEMM, for fitting the model in src/gpu/schedule/tuning.hpp. --small checks the answers at small sizes.
// --once times nothing, so shards of it can fill the kernel cache side by side.
#include <complex>
#include <cupric/detail/statistics.hpp>
#include <cupric/nn.hpp>
#include <random>

#include "harness.hpp"

namespace bench {
namespace {

struct options {
  bool small = false, once = false, sweep = false, tiles = false;
  int shard = 0, shards = 1;
};
options chosen;

constexpr int tile_count = 10;

template <class T>
cu::array<T> centred(const cu::shape& shape, std::uint32_t seed) {
  return cu::astype<T>(input(shape, seed).values - 0.5f);
}

double microseconds(const std::function<void()>& call) {
  if (chosen.small || chosen.once) return call(), 0;
  trial timing{.n = 0, .side = 0, .batch_seconds = 0.001};
  timing.time([&] { return call(), 0; });
  return timing.seconds * 1e6;
}

double with_tile(int tile, const std::function<void()>& call) {
  const int former = cu::detail::force_gemm_tile(tile);
  const double time = microseconds(call);
  cu::detail::force_gemm_tile(former);
  return time;
}

/// `result` is where the call leaves its answer, which cuBLAS and a kernel must give too.
template <class T>
void report(const std::string& name, const cu::array<T>& result, const std::function<void()>& call,
            const std::function<void()>& floor, double tolerance) {
  const double apart = with_tile(cu::detail::no_gemm_tile, call);
  const cu::array<double> want = cu::astype<double>(abs(result));
  const double fused = microseconds(call);
  require_close(cu::mean(abs(abs(result) - want)).item() / cu::mean(want).item(), 0, tolerance);
  std::printf(R"({"workload": "%s", "us": %.1f, "unfused_us": %.1f)", name.c_str(), fused, apart);
  if (floor) std::printf(R"(, "floor_us": %.1f)", with_tile(cu::detail::no_gemm_tile, floor));
  for (int tile = 0; chosen.tiles && tile < tile_count; ++tile)
    std::printf(R"(, "tile_%d": %.1f)", tile, with_tile(tile, call));
  std::puts("}");
  std::fflush(stdout);
}

index_t scaled(index_t extent) { return chosen.small ? std::max<index_t>(extent / 64, 8) : extent; }

void scaled_matrix_times_vector() {
  const index_t n = scaled(16384);
  const auto m = centred<double>({n, n}, 1), v = centred<double>(n, 2);
  cu::array<double> y, total;
  const auto reading = [&] { total = cu::sum(m); };
  report(
      "scaled_matrix_vector", y, [&] { y = cu::matmul(1.5 * m, v) + v; }, reading, 1e-12);
  report(
      "vector_scaled_matrix", y, [&] { y = cu::matmul(v, 1.5 * m) + v; }, reading, 1e-12);
  const auto few = centred<double>({n, 3}, 3);
  report(
      "scaled_matrix_3_vectors", y, [&] { y = cu::matmul(1.5 * m, few); }, reading, 1e-12);
}

void quantum_gate() {
  using number = std::complex<double>;
  const auto gate = centred<number>({2, 2}, 1), state = centred<number>({2, scaled(1 << 20)}, 2);
  cu::array<number> next;
  report(
      "complex_gate", next, [&] { next = cu::matmul(gate, state) * 0.5; }, [&] { next = cu::copy(state); },
      1e-12);
}

void bias_and_gelu() {
  using cu::bfloat16;
  const auto x = centred<bfloat16>({scaled(16384), scaled(768)}, 1),
             w = centred<bfloat16>({scaled(768), scaled(3072)}, 2), bias = centred<bfloat16>(scaled(3072), 3);
  cu::array<bfloat16> y;
  const auto layer = [&] {
    const auto z = cu::astype<float>(cu::matmul(x, w) + bias);
    return cu::astype<bfloat16>(0.5f * z * (1 + erf(z * 0.70710678f)));
  };
  const auto bare = [&] { y = cu::matmul(x, w); };
  report(
      "bias_gelu", y, [&] { y = layer(); }, bare, 0.01);
  report(
      "bias_nn_gelu", y, [&] { y = cu::nn::gelu(cu::matmul(x, w) + bias); }, bare, 0.01);
  report(
      "bias_relu", y, [&] { y = cu::maximum(cu::matmul(x, w) + bias, 0); }, bare, 0.01);
}

void nearest_centre() {
  const auto points = centred<float>({scaled(10'000'000) / (chosen.small ? 64 : 1), 32}, 1),
             centres = centred<float>({64, 32}, 2);
  const floats squares = cu::sum(centres * centres, {.axis = 1});
  cu::array<std::int64_t> nearest;
  const auto search = [&] {
    nearest = cu::argmin(squares - 2 * cu::matmul(points, cu::transpose(centres)), {.axis = 1});
  };
  report("nearest_centre", nearest, search, nullptr, 0.001);
}

/// As without cuBLAS, if the time is that of a tile.
template <class T>
void large_square(const char* name) {
  const auto a = centred<T>({scaled(8192), scaled(8192)}, 1), b = centred<T>(a.shape(), 2);
  cu::array<T> c;
  report(
      name, c, [&] { c = -cu::matmul(a, b); }, [&] { c = cu::matmul(a, b); }, 0.01);
}

template <class T>
void swept_case(std::mt19937& source, const char* type, bool tf32, bool is_own) {
  const auto pick = [&](std::initializer_list<index_t> choices) {
    return choices.begin()[source() % choices.size()];
  };
  const index_t entries = pick({1, 1, 1, 1, 12}), shrink = (entries > 1 ? 4 : 1) * (sizeof(T) > 2 ? 2 : 1);
  const index_t rows = scaled(pick({256, 1000, 2048, 4096, 8200, 32768}) / shrink),
                columns = scaled(pick({64, 136, 512, 768, 1001, 3072, 4096})),
                depth = scaled(pick({8, 16, 40, 128, 256, 768, 2048}));
  const bool flips_left = pick({0, 0, 1}) != 0, flips_right = pick({0, 1}) != 0,
             adds_matrix = pick({0, 1}) != 0;
  if (!is_own) return;
  const auto factor = [&](index_t down, index_t across, bool flips, std::uint32_t seed) -> cu::array<T> {
    return flips ? cu::array<T>(cu::moveaxis(centred<T>({entries, across, down}, seed), 1, 2))
                 : centred<T>({entries, down, across}, seed);
  };
  const cu::array<T> a = factor(rows, depth, flips_left, 1), b = factor(depth, columns, flips_right, 2),
                     other =
                         centred<T>(adds_matrix ? cu::shape(entries, rows, columns) : cu::shape(columns), 3);
  cu::array<T> c;
  const std::string name = std::string(type) + ' ' + std::to_string(entries) + ' ' + std::to_string(rows) +
                           ' ' + std::to_string(depth) + ' ' + std::to_string(columns) +
                           (flips_left ? " T" : " N") + (flips_right ? "T" : "N") +
                           (adds_matrix ? " matrix" : " row");
  report(
      name, c, [&] { c = cu::maximum(cu::matmul(a, b, {.tf32 = tf32}) + other, 0); }, nullptr, 0.01);
}

void sweep() {
  std::mt19937 source(1);
  for (int number = 0; number < (chosen.small ? 4 : 100); ++number) {
    const bool is_own = number % chosen.shards == chosen.shard;
    switch (number % 5) {
      case 0: swept_case<float>(source, "float", false, is_own); break;
      case 1: swept_case<float>(source, "tf32", true, is_own); break;
      case 2: swept_case<double>(source, "double", false, is_own); break;
      default: swept_case<cu::bfloat16>(source, "bfloat16", false, is_own);
    }
  }
}

void named_cases() {
  const std::array<void (*)(), 6> cases{scaled_matrix_times_vector,
                                        quantum_gate,
                                        bias_and_gelu,
                                        nearest_centre,
                                        [] { large_square<cu::bfloat16>("square_bfloat16"); },
                                        [] { large_square<double>("square_double"); }};
  for (int number = chosen.shard; number < std::ssize(cases); number += chosen.shards) cases.at(number)();
}

bool parse(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--shard" && i + 2 < argc) {
      chosen.shard = std::atoi(argv[++i]), chosen.shards = std::atoi(argv[++i]);
    } else if (word == "--once") {
      chosen.once = true;
    } else if (word == "--small" || word == "--sweep" || word == "--tiles") {
      (word == "--small" ? chosen.small : word == "--sweep" ? chosen.sweep : chosen.tiles) = true;
    } else {
      return false;
    }
  }
  return chosen.shard >= 0 && chosen.shard < chosen.shards;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (!bench::parse(argc, argv)) {
    std::fputs("usage: cupric_product_bench [--small] [--once] [--sweep] [--tiles] [--shard I N]\n", stderr);
    return 2;
  }
  bench::chosen.sweep ? bench::sweep() : bench::named_cases();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
