#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>

#include <cstdio>

int main() {
  const thrust::device_vector<float> a(1024, 2.0f), b(1024, 1.0f);
  thrust::device_vector<float> c(1024);
  thrust::transform(a.begin(), a.end(), b.begin(), c.begin(),
                    [] __host__ __device__(float x, float y) { return x * x + sinf(y); });
  const float total = thrust::reduce(c.begin(), c.end());
  std::printf("%f\n", total);
}
