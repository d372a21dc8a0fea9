#include "archive.cuh"

#include "elsewhere.hpp"

void run_archive(const cupric::array<int>& out) {
  cupric::launch<defined_in_the_archive>({.shared_bytes = sizeof(int)}, out);
}
