#include "gpu/codegen/kernel_key.hpp"

namespace cupric::detail::gpu {
namespace {

template <class T>
void append_bytes(std::string& key, const T* values, std::size_t count) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

}  // namespace

void write_kernel_key(std::string& key, const step& work, const variant& form) {
  key.clear();
  append_bytes(key, &form, 1);
  const std::array<int, 3> counts{work.rank, work.kept_axes, static_cast<int>(work.operands.size())};
  append_bytes(key, counts.data(), counts.size());
  for (const step_operand& operand : work.operands) {
    const std::array<std::int16_t, 3> facts{static_cast<std::int16_t>(access_of(work, operand, form)),
                                            static_cast<std::int16_t>(operand.stored_value),
                                            work.is_per_row(operand)};
    append_bytes(key, facts.data(), facts.size());
  }
  append_bytes(key, work.code.data(), work.code.size());
}

}  // namespace cupric::detail::gpu
