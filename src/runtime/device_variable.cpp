#include "runtime/device_variable.hpp"

#include <algorithm>
#include <map>

#include "runtime/gpu_context.hpp"

namespace cupric::detail {

device_variable& device_variable::shared(device gpu, const std::string& identity, std::span<std::byte> copy) {
  static auto& all = *new std::map<std::tuple<int, std::size_t, std::string>, device_variable>;
  return all.try_emplace({gpu.index(), copy.size(), identity}, gpu, copy).first->second;
}

device_variable::device_variable(device gpu, std::span<std::byte> first_copy)
    : first_(gpu, first_copy.size(), first_copy.data()), up_to_date_{first_copy.data()} {}

void device_variable::will_use(std::byte* copy, stream& on, bool writes) {
  const bool is_stale = std::find(up_to_date_.begin(), up_to_date_.end(), copy) == up_to_date_.end();
  first_.will_use(on, writes || is_stale);
  if (is_stale) {
    const context_scope current(on.gpu());
    CUPRIC_DRIVER(cuMemcpyDtoDAsync_v2, copy, up_to_date_[0], first_.bytes(), on.native());
    up_to_date_.push_back(copy);
  }
  if (writes) up_to_date_.assign(1, copy);
}

buffer& device_variable::for_host(stream& on, bool writes) {
  will_use(first_.data(), on, writes);
  return first_;
}

}  // namespace cupric::detail
