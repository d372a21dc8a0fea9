#include "runtime/queue/command.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/driver/driver_api.hpp"

namespace cupric::detail {

cuda::launch_attribute cluster_attribute(const launch_shape& shape) {
  return {cuda::launch_cluster, {shape.cluster[0], shape.cluster[1], shape.cluster[2]}};
}

void launch_now(kernel_function function, const launch_shape& shape, void** arguments, cuda::stream on) {
  std::array<cuda::launch_attribute, 2> attributes;
  unsigned count = 0;
  if (shape.cooperative || function.may_start_early)
    attributes[count++] = {shape.cooperative ? cuda::launch_cooperative : cuda::launch_programmatic, {1}};
  if (shape.has_cluster()) attributes[count++] = cluster_attribute(shape);
  const cuda::launch_config settings{shape.blocks, shape.threads,     shape.shared_bytes,
                                     on,           attributes.data(), count};
  CUPRIC_DRIVER(cuLaunchKernelEx, &settings, function.native, arguments, nullptr);
}

void kernel_launch::grow() { bytes_.resize((size_ + 255) / 256 * 256); }

void kernel_launch::set_arguments(argument_list arguments) {
  clear_arguments();
  for (const std::span<const std::byte> each : arguments) {
    const std::size_t offset = append(each.size(), 1);
    std::ranges::copy(each, bytes_.data() + offset);
    end_argument();
  }
}

void kernel_launch::copy(const kernel_launch& other) {
  function = other.function, shape = other.shape;
  size_ = other.size_, count_ = other.count_, starts_ = other.starts_;
  if (size_ > bytes_.size()) grow();
  std::copy_n(other.bytes_.data(), size_, bytes_.data());
}

bool kernel_launch::has_arguments_of(const kernel_launch& other) const {
  return size_ == other.size_ && (size_ == 0 || std::memcmp(bytes_.data(), other.bytes_.data(), size_) == 0);
}

std::array<void*, kernel_launch::max_arguments> kernel_launch::pointers() {
  std::array<void*, max_arguments> each{};
  for (int position = 0; position < count_; ++position) each[position] = bytes_.data() + starts_[position];
  return each;
}

}  // namespace cupric::detail
