// Each instruction set's totals, against one element at a time.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "instruction_sets.hpp"

namespace cupric::detail::cpu {
namespace {

using bytes = std::vector<std::uint8_t>;

/// One entry of the table.
struct reduce_entry {
  reduce_op reduction;
  dtype from, to;

  const reduce_loops& in(const loop_table& table) const {
    return table.totals[static_cast<int>(reduction)][static_cast<int>(from)][static_cast<int>(to)];
  }

  static bytes converted(const bytes& values, dtype source, dtype target) {
    if (source == target) return values;
    const int count = static_cast<int>(values.size()) / byte_size(source);
    bytes results(count * byte_size(target));
    const void* const input = values.data();
    loops().convert[static_cast<int>(source)][static_cast<int>(target)](results.data(), &input, count);
    return results;
  }

  /// Integers and bools have any bits. Floats are short, so that sums are exact, or now and then NaN.
  bytes elements(std::int64_t count, std::mt19937& random) const {
    bytes all(count * (kind_of(from) == kind::real ? sizeof(float) : byte_size(from)));
    if (kind_of(from) != kind::real) {
      for (std::uint8_t& each : all) each = static_cast<std::uint8_t>(random() % 4 == 0 ? 0 : random());
      return all;
    }
    for (std::int64_t k = 0; k < count; ++k) {
      const float value = random() % 1500 == 0 ? NAN : static_cast<float>(random() % 201) - 100.5f;
      std::memcpy(&all[k * sizeof value], &value, sizeof value);
    }
    return converted(all, dtype::float32, from);
  }

  /// One NaN is as good as another.
  bool agree(const bytes& got, const bytes& want) const {
    if (kind_of(to) != kind::real) return got == want;
    const bytes a = converted(got, to, dtype::float64), b = converted(want, to, dtype::float64);
    for (std::size_t at = 0; at < a.size(); at += sizeof(double)) {
      double x = 0, y = 0;
      std::memcpy(&x, &a[at], sizeof x), std::memcpy(&y, &b[at], sizeof y);
      if (x != y && !(std::isnan(x) && std::isnan(y))) return false;
    }
    return true;
  }

  /// Adds the total of so many `wide` elements to `totals`.
  void add_total(bytes& totals, const bytes& wide, std::int64_t first, int count, std::int64_t pitch) const {
    const operation op = reduction == reduce_op::sum   ? operation::add
                         : reduction == reduce_op::min ? operation::minimum
                                                       : operation::maximum;
    const int size = byte_size(to);
    totals.insert(totals.end(), &wide[first * size], &wide[first * size] + size);
    std::uint8_t* total = &totals[totals.size() - size];
    for (int k = 1; k < count; ++k) {
      const void* const inputs[] = {total, &wide[(first + k * pitch) * size]};
      loops().apply[static_cast<int>(op)][static_cast<int>(to)](total, inputs, 1);
    }
  }
};

std::vector<reduce_entry> every_entry() {
  std::vector<reduce_entry> all;
  for (const reduce_op reduction : {reduce_op::sum, reduce_op::min, reduce_op::max}) {
    for (int from = 0; from < number_type_count; ++from) {
      for (int to = 0; to < number_type_count; ++to) {
        const reduce_entry entry{reduction, static_cast<dtype>(from), static_cast<dtype>(to)};
        if (entry.in(loops()).of_lines) all.push_back(entry);
      }
    }
  }
  EXPECT_GT(all.size(), 30);
  return all;
}

std::ostream& operator<<(std::ostream& out, const reduce_entry& entry) {
  return out << "reduction " << static_cast<int>(entry.reduction) << " from type "
             << static_cast<int>(entry.from) << " to " << static_cast<int>(entry.to);
}

TEST_P(Loops, ReduceLinesOfEveryType) {
  std::mt19937 random(8);
  for (const reduce_entry& entry : every_entry()) {
    for (const int length : {32, 33, 63, 64, 65, 511, 512, 513, 1100}) {
      constexpr int lines = 3;
      const bytes values = entry.elements(lines * length, random),
                  wide = reduce_entry::converted(values, entry.from, entry.to);
      bytes got(lines * byte_size(entry.to)), want;
      for (int line = 0; line < lines; ++line) entry.add_total(want, wide, line * length, length, 1);
      entry.in(loops()).of_lines(got.data(), values.data(), lines, length);
      ASSERT_TRUE(entry.agree(got, want)) << entry << ", over " << length;
    }
  }
}

// Storage ends where the elements do, so that AddressSanitizer sees any byte too many.
TEST_P(Loops, ReduceColumnsOfEveryTypeAndLayout) {
  std::mt19937 random(8);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (const reduce_entry& entry : every_entry()) {
    for (const int width : extents) {
      const int lines = 1 + below(max_folded_lines), planes = 1 + below(width < 32 ? 40 : 2);
      const int line_pitches[] = {width, width + 3, -width, 1}, line_pitch = line_pitches[below(4)];
      const int plane_pitches[] = {lines * width, lines * width, -lines * width, 1, 0},
                plane_pitch = plane_pitches[below(5)];
      const int down = (lines - 1) * line_pitch, across = (planes - 1) * plane_pitch,
                first = std::max(0, -down) + std::max(0, -across);
      const bytes values = entry.elements(std::abs(down) + std::abs(across) + width, random),
                  wide = reduce_entry::converted(values, entry.from, entry.to);
      bytes got(planes * width * byte_size(entry.to)), want;
      for (int k = 0; k < planes * width; ++k)
        entry.add_total(want, wide, first + k / width * plane_pitch + k % width, lines, line_pitch);
      entry.in(loops()).of_columns({got.data(), &values[first * byte_size(entry.from)], width, lines,
                                    line_pitch, 0, planes, plane_pitch});
      ASSERT_TRUE(entry.agree(got, want))
          << entry << ", over " << planes << " by " << lines << " by " << width;
    }
  }
}

TEST_P(Loops, ReduceColumnsIntoTheirFirstLine) {
  std::mt19937 random(8);
  const reduce_entry entry{reduce_op::sum, dtype::int32, dtype::int32};
  for (const int width : extents) {
    bytes values = entry.elements(3 * width, random), want;
    for (int column = 0; column < width; ++column) entry.add_total(want, values, column, 3, width);
    entry.in(loops()).of_columns({values.data(), values.data(), width, 3, width});
    values.resize(want.size());
    ASSERT_EQ(values, want) << width;
  }
}

TEST_P(WideLoops, SumToTheSameBitsOnEveryProcessor) {
  loop_table plain{};
  baseline::add_loops(plain);
  std::mt19937 random(8);
  for (const int length : {32, 33, 63, 64, 65, 511, 512, 513, 2047}) {
    std::vector<float> values(length);
    double exact = 0;
    for (float& each : values) exact += each = std::uniform_real_distribution<float>()(random);
    const auto total_by = [&](const loop_table& table) {
      float total = 0;
      reduce_entry{reduce_op::sum, dtype::float32, dtype::float32}.in(table).of_lines(&total, values.data(),
                                                                                      1, length);
      return total;
    };
    EXPECT_EQ(total_by(loops()), total_by(plain)) << length;
    EXPECT_NEAR(total_by(loops()), exact, exact * 1e-6) << length;
  }
}

}  // namespace
}  // namespace cupric::detail::cpu
