#include "runtime/queue/command.hpp"

#include <cstring>

#include "runtime/driver/driver_api.hpp"

namespace cupric::detail {

void launch_now(kernel_function function, const launch_shape& shape, void** arguments, cuda::stream on) {
  static constexpr cuda::programmatic_launch_attribute early;
  const cuda::launch_config settings{shape.blocks, shape.threads, shape.shared_bytes,
                                     on,           &early,        function.may_start_early ? 1U : 0U};
  CUPRIC_DRIVER(cuLaunchKernelEx, &settings, function.native, arguments, nullptr);
}

void kernel_launch::set_arguments(argument_list arguments) {
  count_ = 0;
  for (const std::span<const std::byte> each : arguments) {
    starts_[count_ + 1] = static_cast<std::uint16_t>(starts_[count_] + (each.size() + 15) / 16 * 16);
    ++count_;
  }
  if (bytes_.size() < starts_[count_]) bytes_.resize(starts_[count_]);
  for (int position = 0; const std::span<const std::byte> each : arguments)
    std::memcpy(bytes_.data() + starts_[position++], each.data(), each.size());
}

std::array<void*, kernel_launch::max_arguments> kernel_launch::pointers() {
  std::array<void*, max_arguments> each{};
  for (int position = 0; position < count_; ++position) each[position] = bytes_.data() + starts_[position];
  return each;
}

}  // namespace cupric::detail
