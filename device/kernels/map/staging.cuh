// A box of a step's elements, and how threads reach those of an operand.
#pragma once

#include "device/kernels/common/async_copy.cuh"
#include "device/kernels/common/operands.cuh"
#include "device/kernels/map/staging_layout.cuh"

namespace cupric::detail::kernels {

/// gpu/codegen/arguments.cpp writes this layout.
template <class Form>
struct staging {
  staged_operand operands[Form::operand_count];
  divisor<typename Form::index> boxes_along[Form::rank];
  divisor<int> box[box_rank];
  /// The elements that neighbouring boxes share along the last axis.
  int overlap;
  /// Neighbouring slots take lines so far apart, which puts narrow elements in different banks.
  int spread;
};

extern __shared__ uint4 staged_chunks[];

/// The part of a step that a block has in hand. One at an edge is shorter than the others.
template <class Form>
struct box {
  const addressing<Form>& memory;
  const staging<Form>& layout;
  position<Form> corner;
  int extents[box_rank];

  __device__ __forceinline__ int value_of(const box_formula& formula) const {
    return formula.least + (extents[walked] - 1) * formula.step[walked] +
           (extents[inner] - 1) * formula.step[inner] + (extents[outer] - 1) * formula.step[outer];
  }

  template <int Slot, class T>
  __device__ __forceinline__ T* first_element() const {
    typename Form::index offset = 0;
#pragma unroll
    for (int axis = 0; axis < Form::rank; ++axis) offset += corner.along[axis] * memory.stride[Slot][axis];
    return static_cast<T*>(memory.first[Slot]) + offset;
  }

  /// Where an operand's room has its first element.
  template <int Slot, class T>
  __device__ __forceinline__ int room_start() const {
    const staged_operand& own = layout.operands[Slot];
    const auto address =
        static_cast<unsigned>(reinterpret_cast<unsigned long long>(first_element<Slot, T>()));
    return shared_address(staged_chunks) + own.room + (address - own.shift) % chunk_bytes;
  }
};

/// One line of a box along the walked axis.
template <class Form>
struct box_line {
  const box<Form>& part;
  position<Form> start;
  int along_inner, along_outer;
};

/// Goes through a lane's share of an operand's line.
template <class Form, class Operand>
struct cursor;

template <class Form, int Slot, class T, access How>
struct cursor<Form, operand<Slot, T, How>> {
  using element = pack<1, operand<Slot, T, How>>;
  static constexpr bool is_staged = How == access::staged || How == access::staged_beside;

  const box<Form>& part;
  position<Form> place;
  int lanes, address = 0;
  element same;

  __device__ __forceinline__ cursor(const box_line<Form>& line, int lane, int lanes, bool loads)
      : part(line.part), place(line.start), lanes(lanes) {
    place.along[Form::pack_axis] += lane;
    if constexpr (is_staged) {
      address = part.template room_start<Slot, T>() + own().shift + lane * own().pitch[walked] +
                line.along_inner * own().pitch[inner] + line.along_outer * own().pitch[outer];
    } else if (How == access::uniform && loads) {
      same.load(part.memory, place);
    }
  }

  __device__ __forceinline__ const staged_operand& own() const { return part.layout.operands[Slot]; }

  __device__ __forceinline__ int distance(int steps) const {
    return steps > 0 && steps <= most_staged_unroll ? own().lane_steps[steps - 1]
                                                    : steps * own().lane_steps[0];
  }

  __device__ __forceinline__ position<Form> place_after(int steps) const {
    position<Form> moved = place;
    moved.along[Form::pack_axis] += steps * lanes;
    return moved;
  }

  __device__ __forceinline__ void load(element& to, int steps) const {
    if constexpr (is_staged) {
      to.values[0] = shared_at<T>(address + distance(steps));
    } else if constexpr (How == access::uniform) {
      to = same;
    } else {
      to.load(part.memory, place_after(steps));
    }
  }

  __device__ __forceinline__ void store(const element& from, int steps) const {
    if constexpr (is_staged) {
      shared_at<T>(address + distance(steps)) = from.values[0];
    } else {
      from.store(part.memory, place_after(steps));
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
template <class Form, class List>
struct cursors;

template <class Form, class... Operands>
struct cursors<Form, list<Operands...>> : cursor<Form, Operands>... {
  using elements = packs<1, list<Operands...>>;

  __device__ __forceinline__ cursors(const box_line<Form>& line, int lane, int lanes, bool loads)
      : cursor<Form, Operands>(line, lane, lanes, loads)... {}
  __device__ __forceinline__ void load(elements& to, int steps) const {
    (cursor<Form, Operands>::load(to, steps), ...);
  }
  __device__ __forceinline__ void store(const elements& from, int steps) const {
    (cursor<Form, Operands>::store(from, steps), ...);
  }
  __device__ __forceinline__ void advance(int steps) { (cursor<Form, Operands>::advance(steps), ...); }
};

}  // namespace cupric::detail::kernels
