// A BLAS that says, as OpenBLAS built without threads does, that it takes one caller at a time. Its product
// only reports how many callers it had.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

namespace {
std::atomic<int> callers = 0;
}

extern "C" {

int openblas_get_parallel() { return 0; }

void dgemv_() {}

void dgemm_(const char*, const char*, const int* rows, const int* columns, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double* result, const int*) {
  const int at_once = ++callers;
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  std::fill_n(result, *rows * *columns, at_once);
  --callers;
}
}
