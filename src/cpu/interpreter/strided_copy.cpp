#include "cpu/interpreter/strided_copy.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cpu/interpreter/loops.hpp"

namespace cupric::detail::cpu {
namespace {

template <int Size>
void copy_ends(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, Size);
  std::memcpy(to + bytes - Size, from + bytes - Size, Size);
}

/// The lines are contiguous in both layouts. A short one is two moves that overlap, in place of a call.
void copy_lines(std::byte* to, const std::byte* from, copy_axis lines, std::size_t bytes, int size) {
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
void copy_scalar(std::byte* to, const std::byte* from, copy_axis outer, copy_axis inner, Size size) {
  for (int line = 0; line < outer.count; ++line, to += outer.to_step * size, from += outer.from_step * size) {
#pragma GCC unroll 4
    for (int k = 0; k < inner.count; ++k)
      std::memcpy(to + k * inner.to_step * size, from + k * inner.from_step * size, size);
  }
}

void copy_rest(std::byte* to, const std::byte* from, copy_axis lines, int done, copy_axis along, int size) {
  if (done == lines.count) return;
  lines.count -= done;
  with_element_size(size, [&](auto known) {
    copy_scalar(to + done * lines.to_step * size, from + done * lines.from_step * size, lines, along, known);
  });
}

/// How many of the dense lines can be overrun by `bytes` without passing the end of the last.
int lines_safe_to_overrun(int lines, int line_bytes, int bytes) {
  return std::max(0, lines - (bytes + line_bytes - 1) / line_bytes);
}

/// Takes several short lines out of one vector at a time. The target is dense.
bool shuffle(std::byte* to, const std::byte* from, copy_axis lines, copy_axis along, int size) {
  const std::int64_t line_bytes = std::int64_t{along.count} * size, pitch = lines.from_step * size,
                     span = (along.count - 1) * along.from_step * size + size;
  if (!loops().shuffle || pitch <= 0 || along.from_step < 0 || span > min_moved_bytes || lines.count < 64)
    return false;
  const auto at_once =
      static_cast<int>(std::min(min_moved_bytes / line_bytes, (min_moved_bytes - span) / pitch + 1));
  if (at_once * along.count < 2) return false;
  std::array<std::uint8_t, min_moved_bytes> byte_order{};
  for (int line = 0, next = 0; line < at_once; ++line) {
    for (int k = 0; k < along.count; ++k) {
      for (int byte = 0; byte < size; ++byte)
        byte_order[next++] = line * pitch + k * along.from_step * size + byte;
    }
  }
  const int groups =
      lines_safe_to_overrun(lines.count, static_cast<int>(std::min(line_bytes, pitch)), min_moved_bytes) /
      at_once;
  loops().shuffle(to, static_cast<int>(at_once * line_bytes), from, static_cast<int>(at_once * pitch), groups,
                  byte_order.data());
  copy_rest(to, from, lines, groups * at_once, along, size);
  return true;
}

/// Each line is one element over and over, and the target is dense. What one spills, the next overwrites.
void fill(std::byte* to, const std::byte* from, copy_axis lines, copy_axis along, int size) {
  const int bytes = along.count * size;
  const int whole = lines_safe_to_overrun(lines.count, bytes,
                                          bytes <= min_moved_bytes ? min_moved_bytes : widest_vector_bytes);
  loops().copies[size].fill(to, from, lines.from_step * size, whole, along.count);
  for (int line = whole; line < lines.count; ++line) {
    std::memcpy(to + line * bytes, from + line * lines.from_step * size, size);
    repeat_values(to + line * bytes, size, 1, along.count);
  }
}

/// The source is contiguous along `read` and the target along `written`. One side may be shorter than a
/// vector if its lines are dense, and then the last lines go singly.
bool transpose(std::byte* to, const std::byte* from, copy_axis read, copy_axis written, int size) {
  const int lanes = min_moved_bytes / size;
  int reads = read.count, writes = written.count;
  if (reads < lanes) {
    writes = lines_safe_to_overrun(writes, reads * size, min_moved_bytes - reads * size);
    if (written.from_step != reads || writes < lanes) return false;
  } else if (writes < lanes) {
    reads = lines_safe_to_overrun(reads, writes * size, min_moved_bytes - writes * size);
    if (read.to_step != writes || reads < lanes) return false;
  }
  // Go along the lines of whichever is more spread out, since the other is a tile in the cache.
  loops().copies[size].transpose({to, from, read.to_step * size, written.from_step * size, reads, writes,
                                  std::abs(written.from_step) * writes >= std::abs(read.to_step) * reads});
  copy_rest(to, from, read, reads, written, size);
  copy_rest(to, from, written, writes, read, size);
  return true;
}

/// The target is contiguous along `along`.
bool copy_in_vectors(std::byte* to, const std::byte* from, copy_axis lines, copy_axis along, int size) {
  if (size >= std::ssize(loops().copies) || !loops().copies[size].transpose) return false;
  if (along.from_step != 0)
    return lines.from_step == 1 && lines.count > 1 && transpose(to, from, lines, along, size);
  if (lines.count == 1 || lines.to_step == along.count) {
    fill(to, from, lines, along, size);
  } else if (along.count * size >= min_moved_bytes) {
    for (int line = 0; line < lines.count; ++line)
      fill(to + line * lines.to_step * size, from + line * lines.from_step * size, {1, 0, 0}, along, size);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void copy_2d(std::byte* to, const std::byte* from, copy_axis down, copy_axis across, int element_size) {
  if (across.count == 1 || (down.count > 1 && down.to_step == 1 && across.to_step != 1))
    std::swap(down, across);
  if (across.to_step == 1 && down.to_step == across.count && shuffle(to, from, down, across, element_size))
    return;
  if (across.to_step == 1 && across.from_step == 1) {
    const bool repeats = down.from_step == 0 && down.to_step == across.count;
    copy_lines(to, from, repeats ? copy_axis{1, 0, 0} : down,
               static_cast<std::size_t>(across.count) * element_size, element_size);
    if (repeats) repeat_values(to, element_size, across.count, across.count * down.count);
    return;
  }
  if (across.to_step == 1 && copy_in_vectors(to, from, down, across, element_size)) return;
  // The inner loop is the one whose longer step is shorter, unless that would make it very short.
  const auto reach = [](copy_axis side) {
    return std::max(std::abs(side.to_step), std::abs(side.from_step));
  };
  if (std::min(down.count, across.count) < 8 ? down.count > across.count : reach(down) < reach(across))
    std::swap(down, across);
  with_element_size(element_size, [&](auto size) { copy_scalar(to, from, down, across, size); });
}

void repeat_values(std::byte* values, int element_size, int count, int total) {
  for (; count < total; count *= 2) {
    std::memcpy(values + count * element_size, values,
                static_cast<std::size_t>(std::min(count, total - count)) * element_size);
  }
}

}  // namespace cupric::detail::cpu
