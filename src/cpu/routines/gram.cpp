#include "cpu/routines/gram.hpp"

#include "cpu/interpreter/loops.hpp"
#include "cpu/interpreter/strided_copy.hpp"
#include "cpu/interpreter/tile_evaluator.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {
namespace {

/// The cuts depend only on the shape, so any number of cores gives the same bits.
template <class T>
void gram_matrix(const factor& x, std::int64_t depth, const T* matrix, T* results) {
  constexpr std::int64_t most_parts = 64;
  // The extra cache line keeps the lines from all falling in the same sets.
  constexpr int panel = 4096 / sizeof(T), lanes = widest_vector_bytes / sizeof(T), pitch = panel + lanes;
  const auto lines = static_cast<int>(x.lines),
             padded = static_cast<int>(divide_up(lines, gram_tile) * gram_tile);
  const std::int64_t panels = divide_up(depth, panel),
                     parts = std::min({panels, most_parts, divide_up(depth * lines, elements_per_task)});
  std::vector<T> sums(parts * padded * padded);
  const auto make_panel = [&] {
    scratch memory(sizeof(T) * padded * pitch);
    std::fill_n(reinterpret_cast<T*>(memory.data()), padded * pitch, 0);
    return memory;
  };
  for_each_item(parts, 1, make_panel, [&](const scratch& memory, std::int64_t part) {
    T* const packed = reinterpret_cast<T*>(memory.data());
    const std::int64_t end = start_of_share(panels, parts, part + 1) * panel;
    for (std::int64_t first = start_of_share(panels, parts, part) * panel; first < end; first += panel) {
      const auto length = static_cast<int>(std::min<std::int64_t>(panel, depth - first)),
                 rounded = static_cast<int>(divide_up(length, lanes) * lanes);
      copy_2d(memory.data(), reinterpret_cast<const std::byte*>(matrix + first * x.along_line),
              {lines, pitch, x.between_lines}, {length, 1, x.along_line}, sizeof(T));
      for (int line = 0; line < lines; ++line)
        std::fill_n(packed + line * pitch + length, rounded - length, 0);
      loops().add_gram[static_cast<int>(dtype_of<T>)](&sums[part * padded * padded], packed, padded, rounded,
                                                      pitch);
    }
  });
  for (std::int64_t part = 1; part < parts; ++part) {
    for (int k = 0; k < padded * padded; ++k) sums[k] += sums[part * padded * padded + k];
  }
  for (int row = 0; row < lines; ++row) {
    for (int column = row; column < lines; ++column)
      results[row * lines + column] = results[column * lines + row] = sums[row * padded + column];
  }
}

}  // namespace

bool suits_gram(const gemm_layout& work) {
  constexpr std::int64_t most_lines = 96, least_depth = 1024;
  return work.left.lines > 1 && work.left.lines <= most_lines && work.depth >= least_depth &&
         loops().add_gram[static_cast<int>(work.type)];
}

void multiply_as_gram(const gemm_layout& work, const void* matrix, void* results) {
  const auto run = [&]<class T>(T) {
    gram_matrix(work.left, work.depth, static_cast<const T*>(matrix), static_cast<T*>(results));
  };
  work.type == dtype::float32 ? run(0.0F) : run(0.0);
}

}  // namespace cupric::detail::cpu
