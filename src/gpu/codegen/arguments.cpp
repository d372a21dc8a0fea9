#include "gpu/codegen/arguments.hpp"

#include <cstring>

#include "cupric/detail/captures.hpp"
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

/// An address, or an iota's first value.
std::int64_t first_of(const step_operand& operand) {
  return operand.data ? reinterpret_cast<std::int64_t>(operand.first_element()) : operand.layout.offset;
}

template <class T>
std::byte* store(std::byte* place, const T& value) {
  std::memcpy(place, &value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): pointers are values too
  return place + sizeof(T);               // NOLINT(bugprone-sizeof-expression)
}

}  // namespace

template <class T>
void kernel_arguments::put(const T& value) {
  const std::size_t offset = launch.append(sizeof(T), alignof(T));
  store(launch.arguments_from(0).data() + offset, value);
}

void kernel_arguments::add_address(int slot, std::int64_t bytes) {
  fields_.push_back(
      {true, static_cast<std::uint16_t>(launch.append(8, 8)), static_cast<std::uint16_t>(slot), bytes});
}

/// gpu/codegen/generator.cpp declares this layout.
void kernel_arguments::write_constants(const step& work) {
  fields_.clear(), index_reports_.clear();
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::constant) {
      const int size = byte_size(value.type);
      fields_.push_back({false, static_cast<std::uint16_t>(launch.append(size, alignment_of(value.type))),
                         value.immediate, size});
    } else if (value.opcode == opcode::check_index) {
      index_reports_.push_back(launch.append(8, 8));
    } else if (value.shifts()) {
      const shift& how = work.shift_of(value);
      add_address(value.immediate, how.origin * byte_size(value.type));
      for (const shift::axis& axis : std::span(how.axes).first(how.count)) {
        (value.mode & instruction::wide_shift) != 0 ? put(shifted_axis_of<long long>(axis, value.edge()))
                                                    : put(shifted_axis_of<int>(axis, value.edge()));
      }
    } else if (value.indexes_memory()) {
      add_address(value.immediate), put(work.operands[value.immediate].indexed_size);
      if (value.opcode == opcode::compact) add_address(value.immediate + 1);
    }
  }
  for (const step_captures& each : work.captures) {
    fields_.push_back({false, static_cast<std::uint16_t>(launch.append(each.bytes, capture_alignment)),
                       static_cast<std::uint16_t>(each.packed), each.bytes});
    for (const int slot : each.arrays) add_address(slot);
    launch.append(each.arrays.empty() ? sizeof(void*) : 0, 1), launch.append(0, capture_alignment);
  }
  launch.end_argument();
}

template <class Index>
void kernel_arguments::write(const step& work, const schedule& plan) {
  const std::size_t count = work.operands.size();
  launch.append(count * sizeof(void*) + work.rank * (sizeof(kernels::divisor<Index>) + count * sizeof(Index)),
                1);
  std::byte* next = launch.arguments_from(0).data();
  for (const step_operand& operand : work.operands) next = store(next, first_of(operand));
  for (int axis = 0; axis < work.rank; ++axis) next = store(next, divisor_of<Index>(work.extents[axis]));
  for (const step_operand& operand : work.operands) {
    for (int axis = 0; axis < work.rank; ++axis) next = store(next, static_cast<Index>(operand.stride(axis)));
  }
  launch.end_argument();

  write_constants(work);
  put(kernels::geometry<Index>{nullptr, nullptr, static_cast<Index>(plan.rows),
                               static_cast<Index>(plan.length), divisor_of<Index>(plan.splits), 0});
  first_block_ = launch.append(0, 1) - sizeof(kernels::geometry<Index>) +
                 offsetof(kernels::geometry<Index>, first_block);
  launch.end_argument();
  if (!plan.staged) return;

  const tile_shape& tile = plan.staged->tile;
  for (const kernels::staged_operand& operand : plan.staged->operands) put(operand);
  for (int axis = 0; axis < work.rank; ++axis) put(divisor_of<Index>(tile.count_along(work, axis)));
  for (int side = 0; side < kernels::tile_rank; ++side) put(divisor_of<int>(tile.extent(side)));
  put(tile.overlap);
  put(plan.staged->line_spacing);
  launch.end_argument();
}

void kernel_arguments::lay_out(const step& work, const schedule& plan, bool has_storage_extents) {
  alignment_bits_.clear();
  for (const step_operand& operand : work.operands)
    alignment_bits_.push_back(depends_on_alignment(work, plan, operand) ? 15 : 0);
  launch.clear_arguments();
  plan.config.wide_index ? write<long long>(work, plan) : write<int>(work, plan);
  if (launch.append(0, 1) > max_bytes) {
    throw kernel_error(
        "a kernel's arguments pass 4,096 bytes; compute part of the expression first with cupric::eval");
  }
  if (!(has_storage_extents_ = has_storage_extents)) return;
  launch.append(work.operands.size() * sizeof(storage_extent), 1);
  launch.end_argument();
}

bool kernel_arguments::bind(const step& work) {
  std::byte* const bytes = launch.arguments_from(0).data();
  std::byte* extents =
      has_storage_extents_ ? launch.arguments_from(launch.argument_count() - 1).data() : nullptr;
  std::int64_t changed_bits = 0;
  const std::uint8_t* bits = alignment_bits_.data();
  for (std::byte* next = bytes; const step_operand& operand : work.operands) {
    const storage* data = operand.data.get();
    const storage_extent memory = data ? storage_extent{reinterpret_cast<std::intptr_t>(data->data()),
                                                        static_cast<std::int64_t>(data->bytes())}
                                       : storage_extent{};
    const std::int64_t first = first_of(operand);
    std::int64_t former = 0;
    std::memcpy(&former, next, sizeof former);
    changed_bits |= (first ^ former) & *bits++;
    next = store(next, first);
    if (extents) extents = store(extents, memory);
  }
  for (const field& each : fields_) {
    std::byte* const place = bytes + each.offset;
    if (each.is_address) {
      store(place, work.operands[each.number].first_element() + each.bytes);
    } else if (const std::byte* scalar = work.constants[each.number]; each.bytes == 8) {
      // Copies of a known size are single instructions.
      std::memcpy(place, scalar, 8);
    } else {
      each.bytes == 4 ? std::memcpy(place, scalar, 4) : std::memcpy(place, scalar, each.bytes);
    }
  }
  return changed_bits == 0;
}

void kernel_arguments::bind_index_report(stream& on) {
  for (const std::size_t offset : index_reports_)
    store(launch.arguments_from(0).data() + offset, bad_index_report(on));
}

void kernel_arguments::bind_direction(bool is_backwards) {
  store(launch.arguments_from(0).data() + first_block_, is_backwards ? launch.shape.blocks[0] - 1 : 0U);
}

void kernel_arguments::bind_scratch(void* partials, unsigned* arrivals) {
  store(store(launch.arguments_from(2).data(), partials), arrivals);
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
