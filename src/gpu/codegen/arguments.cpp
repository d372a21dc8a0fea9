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
void kernel_arguments::write(const step& work, const schedule& plan, stream& on, void* partials,
                             unsigned* arrivals) {
  begin_argument(0);
  for (const step_operand& operand : work.operands)
    put(operand.data ? reinterpret_cast<std::int64_t>(operand.first_element()) : operand.layout.offset);
  for (int axis = 0; axis < work.rank; ++axis) put(divisor_of<Index>(work.extents[axis]));
  for (const step_operand& operand : work.operands) {
    for (int axis = 0; axis < work.rank; ++axis) put(static_cast<Index>(operand.stride(axis)));
  }

  begin_argument(1);
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::constant) {
      put_bytes(work.constants[value.immediate], byte_size(value.type), alignment_of(value.type));
    } else if (value.opcode == opcode::check_index) {
      put(bad_index_report(on));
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

  begin_argument(2);
  put(kernels::geometry<Index>{partials, arrivals, static_cast<Index>(plan.rows),
                               static_cast<Index>(plan.length), divisor_of<Index>(plan.splits)});
  if (!plan.staged) return;

  begin_argument(3);
  const tile_shape& tile = plan.staged->tile;
  for (const kernels::staged_operand& operand : plan.staged->operands) put(operand);
  for (int axis = 0; axis < work.rank; ++axis) put(divisor_of<Index>(tile.count_along(work, axis)));
  for (int side = 0; side < kernels::tile_rank; ++side) put(divisor_of<int>(tile.extent(side)));
  put(tile.overlap);
  put(plan.staged->line_spacing);
}

void kernel_arguments::begin_argument(int position) {
  size_ = (size_ + 15) & ~std::size_t{15};
  starts_[position] = bytes_.data() + size_;
}

void kernel_arguments::put_bytes(const void* bytes, std::size_t size, std::size_t alignment) {
  size_ = (size_ + alignment - 1) & ~(alignment - 1);
  if (size_ + size > bytes_.size()) {
    throw kernel_error(
        "a kernel's arguments pass 4,096 bytes; compute part of the expression first with cupric::eval");
  }
  std::memcpy(bytes_.data() + size_, bytes, size);
  size_ += size;
}

kernel_arguments::kernel_arguments(const step& work, const schedule& plan, stream& on, void* partials,
                                   unsigned* arrivals) {
  plan.config.wide_index ? write<long long>(work, plan, on, partials, arrivals)
                         : write<int>(work, plan, on, partials, arrivals);
}

}  // namespace cupric::detail::gpu
