// A matrix product whose arithmetic is exact in every type.
#pragma once

#include "sample.hpp"

namespace cupric::test {

/// Checks a kernel that computes `C = 2 A B + 3 C`.
template <auto Kernel, class In = float, class Out = float, class Scalar = Out>
void expect_product(const std::string& file, const launch_config& config, int m, int n, int k,
                    bool b_by_columns = false) {
  const values a = draws(m * k, std::is_unsigned_v<In> ? 0 : -3, 3), b = draws(k * n, 0, 3, 1, 2);
  const values c = draws(m * n, -9, 9, 1, 3);
  const auto result = array_of<Out>(c);
  sample(file).run<Kernel>(config, m, n, k, Scalar(2), array_of<In>(a), array_of<In>(b), Scalar(3), result);
  EXPECT_TRUE(near(result, tabulated(m * n, [&](std::size_t at) {
                     double sum = 0;
                     for (int j = 0; j < k; ++j)
                       sum += a[at / n * k + j] * b[b_by_columns ? at % n * k + j : j * n + at % n];
                     return 2 * sum + 3 * c[at];
                   })));
}

}  // namespace cupric::test
