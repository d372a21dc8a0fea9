#include "exec/write_loan.hpp"

#include <algorithm>
#include <mutex>

#include "base/scoped_value.hpp"
#include "exec/settle.hpp"

namespace cupric::detail::exec {
namespace {

/// Orders the writer's work so far before cupric's next use, and its later work after cupric's last.
void take_turn(storage& data, const outside_writer& writer) {
  if (!writer.on || is_capturing()) return;
  if (*writer.on == nullptr) return data.will_use_on_host(true);
  const stream_order_lock lock;
  data.will_use(**writer.on, true, bytes_reached(writer.written));
}

handle snapshot(node& array) {
  // The copy is itself an expression that reads the array.
  static constinit thread_local bool is_copying = false;
  if (is_copying || array.size == 0) return {};
  storage& data = *array.data();
  std::vector<outside_writer> writers;
  {
    const std::lock_guard lock(data.readers.lock);
    std::ranges::copy_if(data.outside_writers, std::back_inserter(writers), [&](const outside_writer& each) {
      return each.written.may_overlap(footprint_of(array));
    });
  }
  if (writers.empty()) return {};
  const scoped_value copying(is_copying, true);
  for (const outside_writer& writer : writers) take_turn(data, writer);
  handle copy = copy_of_view(array);
  for (const outside_writer& writer : writers) take_turn(data, writer);
  return copy;
}

}  // namespace

write_loan::write_loan(const node& array, std::optional<stream*> on) : data_(array.data()) {
  settle_readers(array);
  storage& data = *array.data();
  data.note_overwritten();
  const std::lock_guard lock(data.readers.lock);
  data.outside_writers.push_back({this, footprint_of(array), on});
  data.snapshot = snapshot;
}

write_loan::~write_loan() {
  const std::shared_ptr<storage> data = data_.lock();
  if (!data) return;
  const std::lock_guard lock(data->readers.lock);
  std::erase_if(data->outside_writers, [&](const outside_writer& each) { return each.loan == this; });
  if (data->outside_writers.empty()) data->snapshot = nullptr;
}

}  // namespace cupric::detail::exec
