#include "runtime/bad_indices.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "runtime/driver_api.hpp"

namespace cupric::detail {
namespace {

constinit kernels::bad_index* pinned_bad_index = nullptr;

}  // namespace

void refuse_array_index(std::int64_t index, std::int64_t extent) {
  throw index_error(concat("an array of indices holds ", index,
                           ", which is out of range for an axis of extent ", extent, "; use ", -extent,
                           " to ", extent - 1, ", or limit them with cupric::clip"));
}

kernels::bad_index* bad_index_report() {
  if (pinned_bad_index == nullptr) {
    void* memory = nullptr;
    // With unified addressing, every context can reach it at this address.
    CUPRIC_DRIVER(cuMemAllocHost_v2, &memory, sizeof(kernels::bad_index));
    pinned_bad_index = new (memory) kernels::bad_index{};
  }
  return pinned_bad_index;
}

void report_bad_index() {
  volatile kernels::bad_index* report = pinned_bad_index;
  const std::int64_t extent = report ? report->extent : 0;
  if (extent == 0) return;
  report->extent = 0;
  refuse_array_index(report->index, extent);
}

}  // namespace cupric::detail
