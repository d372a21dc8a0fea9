#include "cpu/patch_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace cupric::detail::cpu {
namespace {

/// Every 64-bit processor has vectors of this size.
constexpr int vector_bytes = 16;

template <int Size>
void copy_ends(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, Size);
  std::memcpy(to + bytes - Size, from + bytes - Size, Size);
}

/// The lines are runs in both layouts. A short one is two moves that overlap, in place of a call.
void copy_lines(std::byte* to, const std::byte* from, patch_side lines, std::size_t bytes, int size) {
  const auto each = [&](auto copy) {
    for (int line = 0; line < lines.count; ++line)
      copy(to + line * lines.to_step * size, from + line * lines.from_step * size, bytes);
  };
  // clang-format off
  if (bytes > 64 || bytes < 2) each([](auto... arguments) { std::memcpy(arguments...); });
  else if (bytes >= 32) each([](auto... arguments) { copy_ends<32>(arguments...); });
  else if (bytes >= 16) each([](auto... arguments) { copy_ends<16>(arguments...); });
  else if (bytes >= 8) each([](auto... arguments) { copy_ends<8>(arguments...); });
  else if (bytes >= 4) each([](auto... arguments) { copy_ends<4>(arguments...); });
  else each([](auto... arguments) { copy_ends<2>(arguments...); });
  // clang-format on
}

template <class Size>
void copy_singly(std::byte* to, const std::byte* from, patch_side outer, patch_side inner, Size size) {
  for (int line = 0; line < outer.count; ++line, to += outer.to_step * size, from += outer.from_step * size) {
    for (int k = 0; k < inner.count; ++k)
      std::memcpy(to + k * inner.to_step * size, from + k * inner.from_step * size, size);
  }
}

template <class Word>
struct vector_copies {
  static constexpr std::integral_constant<int, sizeof(Word)> size{};
  static constexpr int lanes = vector_bytes / size;
  using vector __attribute__((vector_size(vector_bytes))) = Word;

  /// How many of so many dense lines can each be taken as a vector without passing the end of the last.
  static int lines_with_room(int lines, int length) { return std::max(0, lines - (lanes - 1) / length); }

  /// Each line is one element over and over. What a short one spills, the next overwrites.
  static bool fill(std::byte* to, const std::byte* from, patch_side lines, patch_side along) {
    const bool is_short = along.count < lanes;
    if (is_short && lines.to_step != along.count) return false;
    const int whole = is_short ? lines_with_room(lines.count, along.count) : lines.count,
              last = std::max(along.count - lanes, 0);
    for (int line = 0; line < whole; ++line, to += lines.to_step * size, from += lines.from_step * size) {
      Word value;
      std::memcpy(&value, from, size);
      const vector repeated = vector{} + value;
      for (int k = 0; k < last; k += lanes) std::memcpy(to + k * size, &repeated, vector_bytes);
      std::memcpy(to + last * size, &repeated, vector_bytes);
    }
    lines.count -= whole;
    copy_singly(to, from, lines, along, size);
    return true;
  }

  template <int Half, std::size_t... Lane>
  static vector interleaved(vector a, vector b, std::index_sequence<Lane...>) {
    return __builtin_shufflevector(a, b, (Half * lanes / 2 + Lane / 2 + Lane % 2 * lanes)...);
  }

  /// Reads `read` vectors, and writes `written` of the square's transpose in ascending order.
  static void turn_square(std::byte* to, std::int64_t to_step, int written, const std::byte* from,
                          std::int64_t from_step, int read) {
    vector square[lanes], next[lanes];
#pragma GCC unroll 16
    for (int k = 0; k < lanes; ++k)
      std::memcpy(&square[k], from + std::min(k, read - 1) * from_step * size, vector_bytes);
#pragma GCC unroll 4
    for (int round = 1; round < lanes; round *= 2) {
#pragma GCC unroll 8
      for (int k = 0; k < lanes / 2; ++k) {
        next[2 * k] = interleaved<0>(square[k], square[k + lanes / 2], std::make_index_sequence<lanes>());
        next[2 * k + 1] = interleaved<1>(square[k], square[k + lanes / 2], std::make_index_sequence<lanes>());
      }
#pragma GCC unroll 16
      for (int k = 0; k < lanes; ++k) square[k] = next[k];
    }
#pragma GCC unroll 16
    for (int k = 0; k < lanes; ++k) {
      if (k < written) std::memcpy(to + k * to_step * size, &square[k], vector_bytes);
    }
  }

  /// The source runs along `read` and the target along `written`. The last square overlaps the one before.
  /// One side may be shorter than a vector if its lines are dense, and then the last lines go singly.
  static bool turn(std::byte* to, const std::byte* from, patch_side read, patch_side written) {
    int reads = read.count, writes = written.count;
    if (reads < lanes && written.from_step == reads) writes = lines_with_room(writes, reads);
    const bool reads_fit = reads >= lanes || (written.from_step == reads && writes >= lanes);
    if (written.count < lanes && read.to_step == writes) reads = lines_with_room(reads, writes);
    if (!reads_fit || (written.count < lanes && (read.to_step != writes || reads < lanes))) return false;

    const auto turn_at = [&](int r, int w) {
      const int top = std::max(std::min(r, reads - lanes), 0),
                left = std::max(std::min(w, writes - lanes), 0);
      std::byte* target = to + (top * read.to_step + left) * size;
      const std::byte* source = from + (left * written.from_step + top) * size;
      if (std::min(reads, writes) >= lanes)
        return turn_square(target, read.to_step, lanes, source, written.from_step, lanes);
      turn_square(target, read.to_step, reads, source, written.from_step, writes);
    };
    // Go along the lines of whichever is more spread out, since the other is a tile in the cache.
    const bool follows_source = std::abs(written.from_step) * writes >= std::abs(read.to_step) * reads;
    for (int outer = 0; outer < (follows_source ? writes : reads); outer += lanes) {
      for (int inner = 0; inner < (follows_source ? reads : writes); inner += lanes)
        turn_at(follows_source ? inner : outer, follows_source ? outer : inner);
    }
    copy_singly(to + reads * read.to_step * size, from + reads * size, {read.count - reads, read.to_step, 1},
                written, size);
    copy_singly(to + writes * size, from + writes * written.from_step * size,
                {written.count - writes, 1, written.from_step}, read, size);
    return true;
  }

  /// The target runs along `along`.
  static bool copy(std::byte* to, const std::byte* from, patch_side lines, patch_side along) {
    if (along.from_step == 0) return fill(to, from, lines, along);
    return lines.from_step == 1 && lines.count > 1 && turn(to, from, lines, along);
  }
};

bool copy_in_vectors(std::byte* to, const std::byte* from, patch_side lines, patch_side along, int size) {
  switch (size) {
    case 1: return vector_copies<std::uint8_t>::copy(to, from, lines, along);
    case 2: return vector_copies<std::uint16_t>::copy(to, from, lines, along);
    case 4: return vector_copies<std::uint32_t>::copy(to, from, lines, along);
    case 8: return vector_copies<std::uint64_t>::copy(to, from, lines, along);
    default: return false;
  }
}

}  // namespace

void copy_patch(std::byte* to, const std::byte* from, patch_side down, patch_side across, int element_size) {
  if (across.count == 1 || (down.count > 1 && down.to_step == 1 && across.to_step != 1))
    std::swap(down, across);
  if (across.to_step == 1 && across.from_step == 1) {
    const bool repeats = down.from_step == 0 && down.to_step == across.count;
    copy_lines(to, from, repeats ? patch_side{1, 0, 0} : down,
               static_cast<std::size_t>(across.count) * element_size, element_size);
    if (repeats) repeat_values(to, element_size, across.count, across.count * down.count);
    return;
  }
  if (across.to_step == 1 && copy_in_vectors(to, from, down, across, element_size)) return;
  // The inner loop is the one whose longer step is shorter, unless that would make it very short.
  const auto reach = [](patch_side side) {
    return std::max(std::abs(side.to_step), std::abs(side.from_step));
  };
  if (std::min(down.count, across.count) < 8 ? down.count > across.count : reach(down) < reach(across))
    std::swap(down, across);
  with_element_size(element_size, [&](auto size) { copy_singly(to, from, down, across, size); });
}

void repeat_values(std::byte* values, int element_size, int count, int total) {
  for (; count < total; count *= 2) {
    std::memcpy(values + count * element_size, values,
                static_cast<std::size_t>(std::min(count, total - count)) * element_size);
  }
}

}  // namespace cupric::detail::cpu
