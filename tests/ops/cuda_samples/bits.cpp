// cuda/bit has a unit to itself, because toolkits before CUDA 13 lack it.
#include "sample.hpp"

// After cupric's own headers, as in a user's program.
#include "libraries/with_bits.cuh"

namespace cupric::test {
namespace {

TEST(Libcudacxx, BitFields) {
  SKIP_UNLESS(can_include("cuda/bit"), "needs the toolkit's cuda/bit");
  const auto out = zeros<unsigned>(5);
  sample("libraries/with_bits.cuh").run<edit_fields<unsigned>>({}, 0x12345678U, out);
  EXPECT_TRUE(near(out, {0x67, 0x12345f78, 0x1e6a2c48, 0x12345678, 0x12345678}));
}

}  // namespace
}  // namespace cupric::test
