// A unit whose only device code is a lambda.
#include <cupric/kernel.hpp>

#include "support/checks.hpp"

#define LAMBDA_SCALE 3

namespace cupric::test {
namespace {

TEST(ForEach, SeesTheMacrosOfItsUnit) {
  const auto x = counting<int>({3});
  for_each(3, CUPRIC_LAMBDA((x), (int i) { x[i] *= LAMBDA_SCALE; }));
  EXPECT_TRUE(holds(x, {0, 3, 6}));
}

}  // namespace
}  // namespace cupric::test
