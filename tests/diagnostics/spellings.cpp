// With any of these macros defined, the compiler must give one error, which names the cure.
#include <cupric/cupric.hpp>

double port_from_numpy(const cupric::array<float>& a, const cupric::array<float>& b) {
  auto row = a(0);
  auto count = cupric::zeros<int>(3)(0);
  auto r = a * a;
  double total = 0;
#if defined(NAMED_VIEW)
  row = b;
#elif defined(TIED_VIEWS)
  std::tie(row, count) = std::tuple(b, 1);
#elif defined(TUPLE_OF_VIEWS)
  std::tuple(a(0), a(1)) = std::tuple(a(1), a(0));
#elif defined(UPDATE_EXPR)
  r += b;
#elif defined(UPDATE_SLICE_OF_EXPR)
  r(0) *= 2;
#elif defined(UPDATE_NAMED_SELECTION)
  auto positive = a[a > 0];
  positive -= 1;
#elif defined(WRITE_SLICE_OF_EXPR)
  r(0) = r(1);
#elif defined(WRITE_MASK_OF_EXPR)
  r[r > 0] = 0;
#elif defined(REBIND_TEMPORARY)
  a + a = r;
#elif defined(ASSIGN_EXPR)
  r.assign(b);
#elif defined(FILL_EXPR)
  r.fill(0);
#elif defined(ASSIGN_TIED_EXPR)
  cupric::assign(std::tie(r, row), b, b);
#elif defined(ADD_AT_EXPR)
  cupric::add_at(r, count, 1);
#elif defined(ADD_TO_NUMBER)
  total += a(0, 0);
#elif defined(CONDITION)
  while (cupric::sum(a) > 1e-3) a *= 0.5;
#elif defined(CAST)
  total = static_cast<double>(cupric::sum(a));
#elif defined(CHAIN_FROM_SELECTION)
  a(0) = b[b > 0] = b[b > 0] * 2;
#else
  cupric::assign(std::tuple(row, count), r(0) + b(0), 1);
  total += a(0, 0).item();
#endif
  return total;
}
