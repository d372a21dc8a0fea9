#include "gpu/codegen/arguments.hpp"

#include <cstring>

#include "cupric/error.hpp"
#include "gpu/schedule/staged.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::gpu {
namespace {

template <class Index>
kernels::shifted_axis<Index> shifted_axis_of(const shift::axis& axis, edge_rule rule) {
  return {static_cast<Index>(axis.before), static_cast<Index>(axis.extent), static_cast<Index>(axis.stride),
          static_cast<Index>(2 * (axis.extent - 1) + (rule == edge_rule::symmetric))};
}

}  // namespace

template <class Index>
void kernel_arguments::write(const step& work, const schedule& plan, stream* on, void* partials,
                             unsigned* arrivals) {
  for (const step_operand& operand : work.operands)
    put(operand.data ? reinterpret_cast<std::int64_t>(operand.first_element()) : operand.layout.offset);
  for (int axis = 0; axis < work.rank; ++axis) put(divisor_of<Index>(work.extents[axis]));
  for (const step_operand& operand : work.operands) {
    for (int axis = 0; axis < work.rank; ++axis) put(static_cast<Index>(operand.stride(axis)));
  }
  end_argument();

  for (const instruction& value : work.code) {
    if (value.opcode == opcode::constant) {
      put_bytes(work.constants[value.immediate], byte_size(value.type), alignment_of(value.type));
    } else if (value.opcode == opcode::check_index) {
      put(bad_index_report(*on));
    } else if (value.shifts()) {
      const shift& how = work.shift_of(value);
      put(work.operands[value.immediate].first_element() + how.origin * byte_size(value.type));
      for (const shift::axis& axis : std::span(how.axes).first(how.count)) {
        (value.mode & instruction::wide_shift) != 0 ? put(shifted_axis_of<long long>(axis, value.edge()))
                                                    : put(shifted_axis_of<int>(axis, value.edge()));
      }
    } else if (value.indexes_memory()) {
      const step_operand& operand = work.operands[value.immediate];
      put(kernels::indexed<std::byte>{operand.first_element(), operand.indexed_size});
      if (value.opcode == opcode::compact) put(work.operands[value.immediate + 1].first_element());
    }
  }
  end_argument();

  put(kernels::geometry<Index>{partials, arrivals, static_cast<Index>(plan.rows),
                               static_cast<Index>(plan.length), divisor_of<Index>(plan.splits)});
  end_argument();
  if (!plan.staged) return;

  const tile_shape& tile = plan.staged->tile;
  for (const kernels::staged_operand& operand : plan.staged->operands) put(operand);
  for (int axis = 0; axis < work.rank; ++axis) put(divisor_of<Index>(tile.count_along(work, axis)));
  for (int side = 0; side < kernels::tile_rank; ++side) put(divisor_of<int>(tile.extent(side)));
  put(tile.overlap);
  put(plan.staged->line_spacing);
  end_argument();
}

void kernel_arguments::add_storage_extents(const step& work) {
  for (const step_operand& operand : work.operands) {
    storage_extent extent{};
    if (operand.data)
      extent = {reinterpret_cast<std::intptr_t>(operand.data->data()),
                static_cast<std::int64_t>(operand.data->bytes())};
    std::memcpy(bytes_.data() + size_, &extent, sizeof extent);
    size_ += sizeof extent;
  }
  end_argument();
}

void kernel_arguments::end_argument() {
  const std::size_t end = (size_ + 15) & ~std::size_t{15};
  // Zeros, so that a graph's node sees that equal arguments are equal.
  std::fill(bytes_.begin() + size_, bytes_.begin() + end, std::byte{});
  arguments_[count_++] = {bytes_.data() + start_, end - start_};
  start_ = size_ = end;
}

void kernel_arguments::put_bytes(const void* bytes, std::size_t size, std::size_t alignment) {
  size_ = (size_ + alignment - 1) & ~(alignment - 1);
  if (size_ + size > max_bytes) {
    throw kernel_error(
        "a kernel's arguments pass 4,096 bytes; compute part of the expression first with cupric::eval");
  }
  std::memcpy(bytes_.data() + size_, bytes, size);
  size_ += size;
}

kernel_arguments::kernel_arguments(const step& work, const schedule& plan, stream* on, void* partials,
                                   unsigned* arrivals) {
  plan.config.wide_index ? write<long long>(work, plan, on, partials, arrivals)
                         : write<int>(work, plan, on, partials, arrivals);
}

void set_splits(kernel_launch& launch, const schedule& plan) {
  const auto set = [&]<class Index>(Index) {
    const kernels::divisor<Index> splits = divisor_of<Index>(plan.splits);
    std::memcpy(launch.arguments_from(2).data() + offsetof(kernels::geometry<Index>, splits), &splits,
                sizeof splits);
  };
  plan.config.wide_index ? set(0LL) : set(0);
}

}  // namespace cupric::detail::gpu
