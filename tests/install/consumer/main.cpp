#include <cooperative_groups.h>

#include <iostream>

#include "kernels.cuh"

// The toolkit's header of that name is empty for a host compiler.
static_assert(cooperative_groups::thread_block_tile<8>::size() == 8);

int main() {
  const cupric::array<int> a = cupric::arange(5) * 2;
  cupric::launch<reverse>({.threads = 5, .shared_bytes = 5 * sizeof(int)}, a);
  std::cout << a << " on " << a.device() << '\n';
  return a.to_vector() == std::vector{8, 6, 4, 2, 0} ? 0 : 1;
}
