// With MISUSE defined, the compiler must refuse this and point to the cure.
#include <cupric/cupric.hpp>

void overwrite_first_row(const cupric::array<float>& x, const cupric::array<float>& y) {
  auto row = x(0);
#ifdef MISUSE
  row = y;
#else
  row.assign(y);
#endif
}
