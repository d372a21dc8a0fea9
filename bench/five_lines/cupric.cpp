#include <cstdio>
#include <cupric/cupric.hpp>

int main() {
  const auto a = cupric::full(1024, 2.0f);
  const auto b = cupric::full(1024, 1.0f);
  const cupric::array<float> c = a * a + sin(b);
  const float total = cupric::sum(c).item();
  std::printf("%f\n", total);
}
