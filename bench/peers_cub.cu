// Times the benchmark workloads that CUB offers directly, and the machine's floors: a device-to-device
// copy and an empty launch. Results and scratch space are allocated beforehand, so these are best cases.
//
// usage: peers_cub [WORKLOAD ...]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <set>
#include <string>

constexpr int kCount = 1 << 28;

std::set<std::string> chosen;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

__global__ void fill_random(float* out, unsigned long long seed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long z = (i + (seed << 32)) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  out[i] = (z >> 40) / 16777216.0f;
}
__global__ void empty() {}

struct Fused {
  __device__ float operator()(float a, float b) const { return a * a + sinf(b); }
};
struct AboveHalf {
  __device__ bool operator()(float a) const { return a > 0.5f; }
};

template <class Call>
void report(const char* name, double min_bytes, int calls, Call call) {
  if (!chosen.empty() && chosen.count(name) == 0) return;
  double seconds[6];
  for (double& s : seconds) {
    check(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) check(call());
    check(cudaDeviceSynchronize());
    s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  }
  std::sort(seconds + 1, seconds + 6);  // the first batch warms up
  std::printf("{\"peer\": \"cub\", \"workload\": \"%s\", \"us\": %.2f, \"gb_per_s\": %.0f}\n", name,
              seconds[3] * 1e6, min_bytes / seconds[3] / 1e9);
}

int main(int argc, char** argv) {
  chosen.insert(argv + 1, argv + argc);
  const size_t bytes = sizeof(float) * kCount;
  float *a, *b, *c, *scratch;
  for (float** p : {&a, &b, &c, &scratch}) check(cudaMalloc(p, bytes));
  fill_random<<<kCount / 256, 256>>>(a, 1);
  fill_random<<<kCount / 256, 256>>>(b, 2);
  size_t room = bytes;
  auto* index = reinterpret_cast<long long*>(b);

  report("copy", 2.0 * bytes, 50, [&] { return cudaMemcpyAsync(c, a, bytes, cudaMemcpyDeviceToDevice); });
  report("fused", 3.0 * bytes, 50,
         [&] { return cub::DeviceTransform::Transform(cuda::std::make_tuple(a, b), c, kCount, Fused{}); });
  report("sum", bytes, 50, [&] { return cub::DeviceReduce::Sum(scratch, room, a, c, kCount); });
  report("argmax", bytes, 50, [&] { return cub::DeviceReduce::ArgMax(scratch, room, a, c, index, kCount); });
  report("cumsum", 2.0 * bytes, 50,
         [&] { return cub::DeviceScan::InclusiveSum(scratch, room, a, c, kCount); });
  report("filter", 1.5 * bytes, 50,
         [&] { return cub::DeviceSelect::If(scratch, room, a, c, index, kCount, AboveHalf{}); });
  report("sort", 0, 20, [&] { return cub::DeviceRadixSort::SortKeys(scratch, room, a, c, kCount / 4); });
  report("empty_launch", 0, 2000, [] {
    empty<<<1, 1>>>();
    return cudaGetLastError();
  });
}
