#include "gpu/codegen/device_type.hpp"

#include "base/text.hpp"

namespace cupric::detail::gpu {

std::string device_type(dtype type) {
  // clang-format off
  static constexpr std::array<std::string_view, number_type_count> type_names{
      "bool", "signed char", "short", "int", "long long",
      "unsigned char", "unsigned short", "unsigned", "unsigned long long",
      "cupric::half", "cupric::bfloat16", "float", "double",
      "cupric::detail::math::complex<float>", "cupric::detail::math::complex<double>"};
  // clang-format on
  if (is_struct(type))
    return concat("cupric::detail::kernels::opaque<", byte_size(type), ", ", alignment_of(type), '>');
  return std::string(type_names.at(static_cast<int>(type)));
}

}  // namespace cupric::detail::gpu
