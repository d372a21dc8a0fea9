// A tile of a step's elements, and how threads reach those of an operand.
#pragma once

#include "device/kernels/common/async_copy.cuh"
#include "device/kernels/common/operands.cuh"
#include "device/kernels/map/staged_layout.cuh"

namespace cupric::detail::kernels {

/// gpu/codegen/arguments.cpp writes this layout.
template <class Config>
struct staged_layout {
  staged_operand operands[Config::operand_count];
  divisor<typename Config::index> tiles_along[Config::rank];
  divisor<int> tile_extents[tile_rank];
  /// The elements that neighbouring tiles share along the last axis.
  int overlap;
  /// Neighbouring threads take lines so far apart, which puts narrow elements in different banks.
  int line_spacing;
};

extern __shared__ uint4 staged_chunks[];

/// The part of a step that a block is working on. One at an edge is shorter than the others.
template <class Config>
struct staged_tile {
  const addressing<Config>& memory;
  const staged_layout<Config>& layout;
  position<Config> corner;
  int extents[tile_rank];

  __device__ __forceinline__ int value_of(const extent_formula& formula) const {
    return formula.base + (extents[line_axis] - 1) * formula.step[line_axis] +
           (extents[inner] - 1) * formula.step[inner] + (extents[outer] - 1) * formula.step[outer];
  }

  template <int Slot, class T>
  __device__ __forceinline__ T* first_element() const {
    typename Config::index offset = 0;
#pragma unroll
    for (int axis = 0; axis < Config::rank; ++axis) offset += corner.along[axis] * memory.stride[Slot][axis];
    return static_cast<T*>(memory.first[Slot]) + offset;
  }

  /// Where an operand's buffer has its first element.
  template <int Slot, class T>
  __device__ __forceinline__ int buffer_start() const {
    const staged_operand& own = layout.operands[Slot];
    const auto address =
        static_cast<unsigned>(reinterpret_cast<unsigned long long>(first_element<Slot, T>()));
    return shared_address(staged_chunks) + own.buffer_offset + (address - own.shift) % chunk_bytes;
  }
};

/// A tile's elements along its `line_axis`.
template <class Config>
struct tile_line {
  const staged_tile<Config>& tile;
  position<Config> start;
  int along_inner, along_outer;
};

/// Goes through a thread's share of an operand's line.
template <class Config, class Operand>
struct cursor;

template <class Config, int Slot, class T, access Access>
struct cursor<Config, operand<Slot, T, Access>> {
  using element = pack<1, operand<Slot, T, Access>>;
  static constexpr bool is_staged = Access == access::staged || Access == access::staged_alias;

  const staged_tile<Config>& tile;
  position<Config> place;
  int threads_per_line, address = 0;
  element same;

  __device__ __forceinline__ cursor(const tile_line<Config>& line, int thread_in_line, int threads_per_line,
                                    bool loads)
      : tile(line.tile), place(line.start), threads_per_line(threads_per_line) {
    place.along[Config::pack_axis] += thread_in_line;
    if constexpr (is_staged) {
      address = tile.template buffer_start<Slot, T>() + own().shift +
                thread_in_line * own().pitch[line_axis] + line.along_inner * own().pitch[inner] +
                line.along_outer * own().pitch[outer];
    } else if (Access == access::uniform && loads) {
      same.load(tile.memory, place);
    }
  }

  __device__ __forceinline__ const staged_operand& own() const { return tile.layout.operands[Slot]; }

  __device__ __forceinline__ int distance(int steps) const {
    return steps > 0 && steps <= max_staged_unroll ? own().element_offsets[steps - 1]
                                                   : steps * own().element_offsets[0];
  }

  __device__ __forceinline__ position<Config> place_after(int steps) const {
    position<Config> moved = place;
    moved.along[Config::pack_axis] += steps * threads_per_line;
    return moved;
  }

  __device__ __forceinline__ void load(element& to, int steps) const {
    if constexpr (is_staged) {
      to.values[0] = shared_at<T>(address + distance(steps));
    } else if constexpr (Access == access::uniform) {
      to = same;
    } else {
      to.load(tile.memory, place_after(steps));
    }
  }

  __device__ __forceinline__ void store(const element& from, int steps) const {
    if constexpr (is_staged) {
      shared_at<T>(address + distance(steps)) = from.values[0];
    } else {
      from.store(tile.memory, place_after(steps));
    }
  }

  __device__ __forceinline__ void advance(int steps) {
    if constexpr (is_staged) {
      address += distance(steps);
      // Or the compiler would keep a running address for each element of a batch.
      asm volatile("" : "+r"(address));
    } else {
      place = place_after(steps);
    }
  }
};

/// A cursor for each operand in a list.
template <class Config, class List>
struct cursors;

template <class Config, class... Operands>
struct cursors<Config, list<Operands...>> : cursor<Config, Operands>... {
  using elements = packs<1, list<Operands...>>;

  __device__ __forceinline__ cursors(const tile_line<Config>& line, int thread_in_line, int threads_per_line,
                                     bool loads)
      : cursor<Config, Operands>(line, thread_in_line, threads_per_line, loads)... {}
  __device__ __forceinline__ void load(elements& to, int steps) const {
    (cursor<Config, Operands>::load(to, steps), ...);
  }
  __device__ __forceinline__ void store(const elements& from, int steps) const {
    (cursor<Config, Operands>::store(from, steps), ...);
  }
  __device__ __forceinline__ void advance(int steps) { (cursor<Config, Operands>::advance(steps), ...); }
};

}  // namespace cupric::detail::kernels
