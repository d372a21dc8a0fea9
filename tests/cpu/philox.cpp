// Random bits, against one block at a time.
#include "cupric/random/philox.hpp"

#include <cstring>

#include "instruction_sets.hpp"

namespace cupric::detail::cpu {
namespace {

/// `stray` names the input that differs in one place, if any does.
void expect_philox_parts(int count, std::uint64_t first, int step, int stray) {
  // The streams cross 2^32.
  std::vector<std::uint64_t> inputs[] = {{},
                                         std::vector<std::uint64_t>(count, 0xffff'fff0),
                                         std::vector<std::uint64_t>(count, 0xfedc'ba98'f654'3210)};
  for (int k = 0; k < count; ++k) inputs[0].push_back(first + static_cast<std::int64_t>(k) * step);
  if (stray < 3) inputs[stray][count / 2] += 5000;
  for (const operation op : {operation::random_word, operation::random_pair}) {
    std::vector<std::uint64_t> got = inputs[0];
    const void* const pointers[] = {got.data(), inputs[1].data(), inputs[2].data()};
    loops().apply[static_cast<int>(op)][static_cast<int>(dtype::uint64)](got.data(), pointers, count);
    const int parts = op == operation::random_word ? 4 : 2;
    for (int k = 0; k < count; ++k) {
      const philox_block block = philox_at(inputs[1][k] + inputs[0][k] / parts, 0, inputs[2][k]);
      std::uint64_t want = 0;
      std::memcpy(&want, block.words + inputs[0][k] % parts * (4 / parts), sizeof block / parts);
      ASSERT_EQ(got[k], want) << k << " of " << count << " from " << first << " in steps of " << step;
    }
  }
}

TEST_P(Loops, DrawTheSameBitsForElementsInAnyOrder) {
  for (const int count : {1, 2, 31, 511, 512, 513, 1100}) {
    for (const int step : {1, 0, 2, 3, 4, 5, -1}) {
      for (int stray = 0; stray <= 3; ++stray) {
        for (const std::uint64_t first : {0ULL, 3ULL, (1ULL << 40) + 1})
          expect_philox_parts(count, first, step, stray);
      }
    }
  }
}

}  // namespace
}  // namespace cupric::detail::cpu
