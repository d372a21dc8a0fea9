#include "runtime/stream/bad_indices.hpp"

#include "base/lock.hpp"
#include "base/process_state.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "runtime/stream/stream.hpp"

namespace cupric::detail {
namespace {

index_error bad_index_error(std::int64_t index, std::int64_t extent) {
  return index_error(concat("an array of indices holds ", index,
                            ", which is out of range for an axis of extent ", extent, "; use ", -extent,
                            " to ", extent - 1, ", or limit them with cupric::clip"));
}

/// One launch's report, in pinned memory. With unified addressing, every GPU reaches it at this address.
class bad_index_slot final : public fault_source {
 public:
  bad_index_slot() {
    if (spare().empty()) add_spare_slots();
    report = spare().back();
    spare().pop_back();
    *report = {};
  }
  ~bad_index_slot() override {
    const stream_order_lock lock;
    spare().push_back(report);
  }
  bad_index_slot(const bad_index_slot&) = delete;
  bad_index_slot& operator=(const bad_index_slot&) = delete;

  bool has_fault() const override { return static_cast<const volatile long long&>(report->extent) != 0; }

  std::exception_ptr take_fault() override {
    const kernels::bad_index found = std::exchange(*report, {});
    return std::make_exception_ptr(bad_index_error(found.index, found.extent));
  }

  kernels::bad_index* report;

 private:
  static std::vector<kernels::bad_index*>& spare() {
    return process_state<std::vector<kernels::bad_index*>>();
  }

  static void add_spare_slots() {
    constexpr int count = 4096;
    // Room for every slot, so that giving one back cannot throw.
    spare().reserve(spare().capacity() + count);
    void* memory = nullptr;
    CUPRIC_DRIVER(cuMemAllocHost_v2, &memory, count * sizeof(kernels::bad_index));
    for (int slot = 0; slot < count; ++slot)
      spare().push_back(static_cast<kernels::bad_index*>(memory) + slot);
  }
};

}  // namespace

void refuse_array_index(std::int64_t index, std::int64_t extent) { throw bad_index_error(index, extent); }

kernels::bad_index* bad_index_report(stream& on) {
  for (const std::shared_ptr<fault_source>& source : on.launches.watched) {
    if (const auto* slot = dynamic_cast<const bad_index_slot*>(source.get())) return slot->report;
  }
  const auto slot = std::make_shared<bad_index_slot>();
  watch_for_faults(on, slot);
  return slot->report;
}

}  // namespace cupric::detail
