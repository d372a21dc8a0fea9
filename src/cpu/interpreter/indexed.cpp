// Gathers, searches, scatters and compactions: the instructions that compute their own addresses.

#include <cstring>

#include "cpu/interpreter/interpreter.hpp"
#include "cpu/interpreter/loops.hpp"
#include "cpu/interpreter/scatter_update.hpp"
#include "cpu/interpreter/search.hpp"
#include "cpu/interpreter/tile_evaluator.hpp"
#include "device/math/operations.cuh"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::cpu {
namespace {

/// A tile of int32 or int64.
struct tile_positions {
  std::int64_t operator[](int k) const {
    return is_wide ? static_cast<const std::int64_t*>(values)[k]
                   : static_cast<const std::int32_t*>(values)[k];
  }

  const void* values;
  bool is_wide;
};

void check_indices(std::int64_t* out, const std::int64_t* indices, std::int64_t extent, int count) {
  // One of the two terms is negative if an index is outside 0 to `extent - 1`. This loop vectorises.
  std::uint64_t signs = 0;
  for (int k = 0; k < count; ++k) {
    const std::uint64_t index = out[k] = indices[k];
    signs |= index | (extent - 1 - index);
  }
  if (static_cast<std::int64_t>(signs) >= 0) return;
  for (int k = 0; k < count; ++k) {
    const std::int64_t index = indices[k];
    if (index < -extent || index >= extent) refuse_array_index(index, extent);
    out[k] = index < 0 ? index + extent : index;
  }
}

void search_tile(std::int64_t* out, const step_operand& sorted, const void* values, bool after_equals,
                 int count) {
  visit_number_type(sorted.type, [&]<class T>() {
    if constexpr (!is_complex(dtype_of<T>)) {
      (after_equals ? search_values<true, T>
                    : search_values<false, T>)(out, reinterpret_cast<const T*>(sorted.first_element()),
                                               sorted.indexed_size, static_cast<const T*>(values), count);
    }
  });
}

void scatter_tile(const step_operand& target, scatter_mode mode, const void* values, tile_positions positions,
                  const bool* wanted, int count) {
  std::byte* const first = target.first_element();
  if (mode == scatter_mode::store) {
    return with_element_size(byte_size(target.type), [=](auto size) {
      for (int k = 0; k < count; ++k) {
        if (wanted[k])
          std::memcpy(first + positions[k] * size, static_cast<const std::byte*>(values) + k * size, size);
      }
    });
  }
  visit_number_type(target.type, [&]<class Number>() {
    using T = formula_type<dtype_of<Number>>;
    // By value, since a store could change anything that is captured by reference.
    with_scatter_update<T>(mode, [=](auto updated) {
      for (int k = 0; k < count; ++k) {
        if (!wanted[k]) continue;
        T& element = reinterpret_cast<T*>(first)[positions[k]];
        element = updated(element, static_cast<const T*>(values)[k]);
      }
    });
  });
}

/// Gives the new count. Every value is written, and a kept one is not written over, which takes no branch.
std::int64_t compact_tile(const step_operand& target, std::int64_t kept, const void* values,
                          const bool* wanted, int count) {
  while (count > 0 && !wanted[count - 1]) --count;
  // By value, since a store of bytes could change anything that is captured by reference.
  with_element_size(byte_size(target.type), [=, &kept, first = target.first_element()](auto size) {
    std::int64_t next = kept;
#pragma GCC unroll 8
    for (int k = 0; k < count; ++k) {
      const bool is_kept = wanted[k];
      std::memcpy(first + next * size, static_cast<const std::byte*>(values) + k * size, size);
      next += is_kept;
    }
    kept = next;
  });
  return kept;
}

}  // namespace

void read_indexed(const step& work, const instruction& value, std::byte* out, const void* const* in,
                  int count) {
  auto* const indices = reinterpret_cast<std::int64_t*>(out);
  if (value.opcode == opcode::check_index) {
    return check_indices(indices, static_cast<const std::int64_t*>(in[0]),
                         *static_cast<const std::int64_t*>(in[1]), count);
  }
  const step_operand& source = work.operands[value.immediate];
  if (value.opcode == opcode::search) return search_tile(indices, source, in[0], value.mode != 0, count);
  const tile_positions positions{in[0], work.code[value.inputs[0]].type == dtype::int64};
  with_element_size(byte_size(value.type), [=, first = source.first_element()](auto size) {
    for (int k = 0; k < count; ++k) std::memcpy(out + k * size, first + positions[k] * size, size);
  });
}

void run_sink(const program& code) {
  const step& work = code.work;
  const instruction& sink = work.code[work.sink];
  const step_operand& target = work.operands[sink.immediate];
  const int last = work.rank - 1, capacity = std::min(code.capacity, 1024);
  const int width = tile_side(work.extents[last], capacity);
  tiling tiles(work, 0, work.rank);
  tiles.cut_across(last, width);
  if (work.rank > 1) tiles.cut_down(last - 1, capacity / width);

  tile_evaluator values(code, static_cast<int>(std::min<std::int64_t>(capacity, work.size(0, work.rank))));
  std::int64_t kept = 0;
  for (std::int64_t piece = 0, pieces = tiles.count(); piece < pieces; ++piece) {
    tile area;
    tiles.move(area, piece);
    values.run_pass(0, area);
    values.store(false, area);
    const void* elements = values.value(sink.inputs[0]);
    const auto* wanted = static_cast<const bool*>(values.value(sink.operands().back()));
    if (sink.opcode == opcode::compact) {
      kept = compact_tile(target, kept, elements, wanted, area.size());
    } else {
      scatter_tile(target, sink.scatters_by(), elements,
                   {values.value(sink.inputs[1]), work.code[sink.inputs[1]].type == dtype::int64}, wanted,
                   area.size());
    }
  }
  if (sink.opcode == opcode::compact)
    std::memcpy(work.operands[sink.immediate + 1].first_element(), &kept, sizeof kept);
}

}  // namespace cupric::detail::cpu
