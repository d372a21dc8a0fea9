// Times users' kernels on the CPU beside the same loops written plainly, and checks that they agree.
// It counts the processor time of all cores, which is most exact with CUPRIC_THREADS=1.
//
// usage: cupric_cpu_kernel_bench [--small]
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <functional>
#include <string_view>

#include "classic_kernels.cuh"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void span_saxpy(float k, cu::span<const float> x, cu::span<float> y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < y.size()) y[i] += k * x[i];
  }

  __global__ void wide_saxpy(size_t n, float k, const float* x, float* y) {
    const size_t i = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) y[i] += k * x[i];
  }

  __global__ void striding_saxpy(int n, float k, const float* x, float* y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += k * x[i];
  }

  __global__ void wide_striding_saxpy(size_t n, float k, const float* x, float* y) {
    const size_t first = static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
    const size_t stride = static_cast<size_t>(gridDim.x) * blockDim.x;
    for (size_t i = first; i < n; i += stride) y[i] += k * x[i];
  }

  __global__ void striding_span_saxpy(float k, cu::span<const float> x, cu::span<float> y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < y.size(); i += gridDim.x * blockDim.x) y[i] += k * x[i];
  }

  // The count passes from one step to the next, so each thread runs to its end.
  __global__ void counting_saxpy(int n, float k, const float* x, float* y) {
    int steps = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
      if (++steps <= n) y[i] += k * x[i];
    }
  }

  __global__ void blur(int side, const float* in, float* out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1) return;
    const int at = y * side + x;
    out[at] = 0.25f * (in[at - side] + in[at - 1] + in[at + 1] + in[at + side]);
  }

  __global__ void span_blur(cu::span<const float, 2> in, cu::span<float, 2> out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= in.extent(1) - 1 || y >= in.extent(0) - 1) return;
    out(y, x) = 0.25f * (in(y - 1, x) + in(y, x - 1) + in(y, x + 1) + in(y + 1, x));
  }

  __host__ __device__ inline float escape_time(float c) {
    float z = 0;
    int steps = 0;
    for (; steps < 16 && z < 1000; ++steps) z = z * z + c;
    return static_cast<float>(steps);
  }

  __global__ void escape(int n, const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = escape_time(x[i]);
  }

  __global__ void tree_sums(const float* x, float* sums) {
    __shared__ float partial[256];
    partial[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
    __syncthreads();
    for (unsigned half = 128; half > 0; half /= 2) {
      if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
      __syncthreads();
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
  }
)
// clang-format on

namespace {

using floats = cu::array<float>;

// The plain loops. They are not inlined, so they know no more than the kernels do.

[[gnu::noinline]] void plain_saxpy(int n, float k, const float* x, float* y) {
  for (int i = 0; i < n; ++i) y[i] += k * x[i];
}

[[gnu::noinline]] void plain_blur(int side, const float* in, float* out) {
  for (int y = 1; y < side - 1; ++y) {
    for (int at = y * side + 1; at < (y + 1) * side - 1; ++at)
      out[at] = 0.25f * (in[at - side] + in[at - 1] + in[at + 1] + in[at + side]);
  }
}

[[gnu::noinline]] void plain_transpose(int side, const float* in, float* out) {
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) out[column * side + row] = in[row * side + column];
  }
}

[[gnu::noinline]] void plain_square(int m, const float* a, float* c) {
  for (int at = 0; at < m * m; ++at) {
    float sum = 0;
    for (int k = 0; k < m; ++k) sum += a[at / m * m + k] * a[k * m + at % m];
    c[at] = sum;
  }
}

[[gnu::noinline]] void plain_sums(int runs, int length, const float* x, float* sums) {
  for (int run = 0; run < runs; ++run) {
    float sum = 0;
    for (int i = 0; i < length; ++i) sum += x[run * length + i];
    sums[run] = sum;
  }
}

int rounds = 9;
bool all_agree = true;

double milliseconds(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// Each gets an output of zeros.
void compare(const char* name, const cu::shape& shape, const std::function<void(const floats&)>& kernel,
             const std::function<void(float*)>& loop) {
  const floats out = cu::zeros(shape);
  std::vector<float> expected(out.size());
  double kernel_time = 1e30, loop_time = 1e30;
  for (int round = 0; round < rounds; ++round) {
    kernel_time = std::min(kernel_time, milliseconds([&] { kernel(out); }));
    loop_time = std::min(loop_time, milliseconds([&] { loop(expected.data()); }));
  }
  const bool agree = out.to_vector() == expected;
  all_agree &= agree;
  std::printf("%-34s %9.2f %9.2f %7.2f%s\n", name, loop_time, kernel_time, kernel_time / loop_time,
              agree ? "" : "  WRONG");
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_small = argc > 1 && std::string_view(argv[1]) == "--small";
  if (is_small) rounds = 1;
  const int side = is_small ? 64 : 4096, n = side * side, m = side / 8 + 16;
  const cu::device_scope on(cu::device::cpu());
  // Small whole numbers, whose sums are exact in any order.
  const floats x = cu::astype<float>(cu::arange(n) % 7 % 2), square = cu::reshape(x, {side, side});
  const std::vector<float> values = x.to_vector();
  const float* in = values.data();
  std::printf("%-34s %9s %9s %7s\n", "milliseconds of processor time", "loop", "kernel", "ratio");

  const cu::launch_config line{.threads = 256, .blocks = n / 256};
  const auto saxpy_loop = [=](float* y) { plain_saxpy(n, 3, in, y); };
  compare(
      "saxpy, pointers", {n}, [&](const floats& y) { cu::launch<saxpy>(line, n, 3, x, y); }, saxpy_loop);
  compare(
      "saxpy, spans", {n}, [&](const floats& y) { cu::launch<span_saxpy>(line, 3, x, y); }, saxpy_loop);
  compare(
      "saxpy, 64-bit index", {n}, [&](const floats& y) { cu::launch<wide_saxpy>(line, n, 3, x, y); },
      saxpy_loop);
  compare(
      "saxpy, grid-stride loop", {n}, [&](const floats& y) { cu::launch<striding_saxpy>(line, n, 3, x, y); },
      saxpy_loop);
  const cu::launch_config few{.threads = 256, .blocks = 1024};
  compare(
      "the same on 1,024 blocks", {n}, [&](const floats& y) { cu::launch<striding_saxpy>(few, n, 3, x, y); },
      saxpy_loop);
  compare(
      "  with a 64-bit index", {n},
      [&](const floats& y) { cu::launch<wide_striding_saxpy>(few, n, 3, x, y); }, saxpy_loop);
  compare(
      "  with spans", {n}, [&](const floats& y) { cu::launch<striding_span_saxpy>(few, 3, x, y); },
      saxpy_loop);
  compare(
      "  with a count in each thread", {n},
      [&](const floats& y) { cu::launch<counting_saxpy>(few, n, 3, x, y); }, saxpy_loop);
  compare(
      "  and on 1,023 blocks of 255", {n},
      [&](const floats& y) { cu::launch<counting_saxpy>({.threads = 255, .blocks = 1023}, n, 3, x, y); },
      saxpy_loop);

  const cu::launch_config tiles{.threads = {16, 16}, .blocks = {side / 16, side / 16}};
  const auto blur_loop = [=](float* y) { plain_blur(side, in, y); };
  compare(
      "stencil, pointers", {side, side}, [&](const floats& y) { cu::launch<blur>(tiles, side, x, y); },
      blur_loop);
  compare(
      "stencil, spans", {side, side}, [&](const floats& y) { cu::launch<span_blur>(tiles, square, y); },
      blur_loop);
  compare(
      "stencil, spans, with cover", {side, side},
      [&](const floats& y) { cu::launch<span_blur>(cu::cover(y.shape()), square, y); }, blur_loop);
  compare(
      "iteration in each thread", {n}, [&](const floats& y) { cu::launch<escape>(line, n, x, y); },
      [=](float* y) { std::transform(in, in + n, y, escape_time); });

  compare(
      "transpose, 1 barrier", {n},
      [&](const floats& y) {
        cu::launch<tiled_transpose>({.threads = {32, 8}, .blocks = {side / 32, side / 32}}, side, side, x, y);
      },
      [=](float* y) { plain_transpose(side, in, y); });
  compare(
      "tiled product, 2 barriers a tile", {m * m},
      [&](const floats& c) {
        cu::launch<tiled_product>({.threads = {16, 16}, .blocks = {m / 16 + 1, m / 16 + 1}}, m, m, m, x, x,
                                  c);
      },
      [=](float* c) { plain_square(m, in, c); });
  const auto sums_of = [=](int length) {
    return [=](float* sums) { plain_sums(n / 4 / length, length, in, sums); };
  };
  compare(
      "sum by shuffles, 16 a thread", {1},
      [&](const floats& total) {
        total.fill(0);
        cu::launch<shuffle_sum>({.threads = 256, .blocks = std::max(1, n / 16384)}, n / 4, x, total);
      },
      sums_of(n / 4));
  compare(
      "tree of sums, 9 barriers an element", {n / 1024},
      [&](const floats& sums) { cu::launch<tree_sums>({.threads = 256, .blocks = n / 1024}, x, sums); },
      sums_of(256));
  return all_agree ? 0 : 1;
}
