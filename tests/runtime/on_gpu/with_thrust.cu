// Thrust, a kernel of nvcc's and cupric, all on one buffer, with no synchronisation between them.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>

#include <cupric/cupric.hpp>
#include <cupric/kernel.hpp>
#include <cupric/raw.hpp>

#include "verdict.hpp"

namespace cu = cupric;

// Slow, so that whatever fails to wait for it shows.
__global__ void add_late(int* values, int count, int amount) {
  for (const long long start = clock64(); clock64() - start < 20'000'000;) {
  }
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] += amount;
}

int main() {
  constexpr int count = 10'000;
  constexpr long long indices = count * (count - 1LL) / 2;
  thrust::device_vector<int> numbers(count);
  int* const raw = thrust::raw_pointer_cast(numbers.data());
  const auto total = [&] { return thrust::reduce(numbers.begin(), numbers.end(), 0LL); };
  // Loading a kernel waits for the device, which would hide a missing wait.
  cu::from_pointer(raw, count) *= 2;

  thrust::sequence(numbers.begin(), numbers.end());
  add_late<<<1, 256>>>(raw, count, 1);
  cu::from_pointer(raw, count) *= 2;
  expect(total() == 2 * (indices + count), "Thrust, <<<>>> and cupric share the default stream's order");

  const auto shared = cu::from_pointer(raw, count);
  cudaStream_t theirs = nullptr;
  cu::check(cudaStreamCreateWithFlags(&theirs, cudaStreamNonBlocking));
  {
    const auto held = cu::borrow(shared, cu::stream::borrow(theirs));
    thrust::sequence(thrust::cuda::par_nosync.on(theirs), held.data(), held.data() + count);
    add_late<<<1, 256, 0, theirs>>>(held.data(), count, 5);
  }
  cu::check(cudaStreamDestroy(theirs));
  expect(cu::sum(shared).item() == indices + 5 * count, "cupric waits for a borrowed stream");

  const cu::graph step = cu::capture([&] {
    shared *= 2;
    const auto held = cu::borrow(shared);
    add_late<<<1, 256, 0, held.stream()>>>(held.data(), count, 1);
  });
  step.launch();
  step.launch();
  expect(shared(0).item() == 23, "a graph holds a <<<>>> launch");

  for (const char* file : {"images.ptx", "images.cubin", "images.fatbin"}) {
    const auto values = cu::ones<int>(3);
    cu::kernel_module::from_file(file).kernel<void(int*)>("add_index").launch({.threads = 3}, values);
    expect(values.to_vector() == std::vector{1, 2, 3}, file);
  }
}
