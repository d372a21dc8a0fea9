// With any of these macros defined, the compiler must refuse the launch and say why.
#include <cupric/kernel.hpp>

namespace {

__global__ void scale(cupric::span<float> a, float k) { a[threadIdx.x] *= k; }
#ifdef OVERLOADED
__global__ void scale(cupric::span<int> a, int k) { a[threadIdx.x] *= k; }
#endif

}  // namespace

void double_first(const cupric::array<float>& x) {
#if defined(TOO_FEW)
  cupric::launch<scale>({}, x);
#elif defined(OTHER_TYPE)
  cupric::launch<scale>({}, cupric::zeros<double>(1), 2);
#elif defined(MUTABLE_EXPR)
  cupric::launch<scale>({}, x + 1, 2);
#else
  cupric::launch<scale>({}, x, 2);
#endif
}
