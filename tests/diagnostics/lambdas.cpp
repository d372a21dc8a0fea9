// With any of these macros defined, the compiler must refuse the lambda and say why.
#include <cupric/kernel.hpp>
#include <vector>

namespace {

struct column {
  cupric::span<float> values;
};

}  // namespace

void add_step(const cupric::array<float>& x, float step) {
#if defined(NOT_CAPTURED)
  cupric::for_each(x.size(), CUPRIC_LAMBDA((x), (int i) { x[i] += step; }));
#elif defined(HOST_CONTAINER)
  const std::vector<float> steps{step};
  cupric::for_each(x.size(), CUPRIC_LAMBDA((x, steps), (int i) { x[i] += steps[0]; }));
#elif defined(REAL_INDEX)
  cupric::for_each(x.size(), CUPRIC_LAMBDA((x, step), (float at) { x[0] += at * step; }));
#elif defined(OTHER_MEMBER)
  const auto doubles = cupric::adapt<column>(cupric::zeros<double>(1));
#else
  const auto own = cupric::adapt<column>(x);
  cupric::for_each(x.size(), CUPRIC_LAMBDA((own, step), (int i) { own.values[i] += step; }));
#endif
}
