#include "runtime/driver/device_variable.hpp"

#include <algorithm>
#include <map>

#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/captured_work.hpp"

namespace cupric::detail {

device_variable& device_variable::shared(device gpu, const std::string& identity, std::span<std::byte> copy) {
  auto& all = process_state<std::map<std::tuple<int, std::size_t, std::string>, device_variable>>();
  const stream_order_lock lock;
  return all.try_emplace({gpu.index(), copy.size(), identity}, gpu, copy).first->second;
}

device_variable::device_variable(device gpu, std::span<std::byte> first_copy)
    : first_(gpu, first_copy.size(), first_copy.data()), up_to_date_{first_copy.data()} {}

void device_variable::will_use(std::byte* copy, stream& on, bool writes) {
  // A graph cannot know which copies will be up to date when it is launched, so it keeps its own list.
  std::vector<std::byte*>& fresh =
      on.only_captures()
          ? active_capture->variables.try_emplace(this, captured_work::variable_use{copy, {copy}})
                .first->second.up_to_date
          : up_to_date_;
  const bool is_stale = std::find(fresh.begin(), fresh.end(), copy) == fresh.end();
  if (!on.only_captures()) first_.will_use(on, writes || is_stale);
  if (is_stale) {
    const context_scope current(on.gpu());
    CUPRIC_DRIVER(cuMemcpyDtoDAsync_v2, copy, fresh[0], first_.bytes(), on.native());
    fresh.push_back(copy);
  }
  if (writes) fresh.assign(1, copy);
}

void device_variable::will_use_in_graph(std::byte* needed, const std::vector<std::byte*>& afterwards,
                                        stream& on) {
  will_use(needed, on, true);
  up_to_date_ = afterwards;
}

buffer& device_variable::for_host(stream& on, bool writes) {
  const stream_order_lock lock;
  will_use(first_.data(), on, writes);
  return first_;
}

}  // namespace cupric::detail
