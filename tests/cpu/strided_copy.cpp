// Copies between layouts, against one element at a time.
#include <cstring>
#include <random>

#include "cpu/interpreter/strided_copy.hpp"
#include "instruction_sets.hpp"

namespace cupric::detail::cpu {
namespace {

struct strided_layout {
  std::int64_t down, across;
};

/// Dense, padded, strided and reversed, by rows and by columns.
std::vector<strided_layout> target_layouts(int height, int width) {
  return {{width, 1},  {width + 3, 1},  {2L * width, 2},  {-width, 1},  {width, -1},
          {1, height}, {1, height + 3}, {2, 2L * height}, {1, -height}, {3L * width + 1, 3}};
}

/// A source may also repeat its elements, or overlap itself as sliding windows do.
std::vector<strided_layout> source_layouts(int height, int width) {
  std::vector<strided_layout> all = target_layouts(height, width);
  all.insert(all.end(), {{1, 0}, {0, 1}, {0, 0}, {3, 0}, {0, 2}, {1, 1}, {-1, 0}});
  return all;
}

/// Storage that ends where the rectangle does, so that AddressSanitizer sees any byte too many.
class rectangle {
 public:
  rectangle(int height, int width, strided_layout steps, int size, unsigned seed)
      : steps_(steps), size_(size) {
    const std::int64_t down = (height - 1) * steps.down, across = (width - 1) * steps.across;
    first_ = std::max<std::int64_t>(0, -down) + std::max<std::int64_t>(0, -across);
    bytes_.resize((std::abs(down) + std::abs(across) + 1) * size);
    for (std::byte& each : bytes_) each = static_cast<std::byte>((seed = seed * 1664525 + 1013904223) >> 24);
  }

  std::byte* at(int row, int column) {
    return bytes_.data() + (first_ + row * steps_.down + column * steps_.across) * size_;
  }
  bool operator==(const rectangle& other) const { return bytes_ == other.bytes_; }

 private:
  strided_layout steps_;
  int size_;
  std::int64_t first_;
  std::vector<std::byte> bytes_;
};

testing::AssertionResult copies(int height, int width, strided_layout to, strided_layout from, int size) {
  rectangle source(height, width, from, size, 1), got(height, width, to, size, 2), want = got;
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column)
      std::memcpy(want.at(row, column), source.at(row, column), size);
  }
  copy_2d(got.at(0, 0), source.at(0, 0), {height, to.down, from.down}, {width, to.across, from.across}, size);
  if (got == want) return testing::AssertionSuccess();
  return testing::AssertionFailure() << height << " by " << width << " elements of " << size
                                     << " bytes, from steps " << from.down << ", " << from.across << " to "
                                     << to.down << ", " << to.across;
}

TEST_P(Loops, TransposeFillAndShuffleAtEveryEdge) {
  for (const int size : {1, 2, 4, 8}) {
    for (const int height : extents) {
      for (const int width : extents) {
        for (const strided_layout from :
             {strided_layout{1, height}, strided_layout{1, 0}, strided_layout{width + 1, 1}})
          ASSERT_TRUE(copies(height, width, {width, 1}, from, size));
      }
    }
  }
}

TEST_P(Loops, CopyBetweenAnyLayoutsAndWriteNothingElse) {
  std::mt19937 random(8);
  const auto any_of = [&](const auto& choices) { return choices[random() % std::size(choices)]; };
  constexpr int sizes[] = {1, 1, 2, 2, 4, 8, 12, 16};
  for (int trial = 0; trial < 10'000; ++trial) {
    const int height = any_of(extents), width = any_of(extents), size = any_of(sizes);
    const strided_layout to = any_of(target_layouts(height, width)),
                         from = any_of(source_layouts(height, width));
    ASSERT_TRUE(copies(height, width, to, from, size));
  }
}

}  // namespace
}  // namespace cupric::detail::cpu
