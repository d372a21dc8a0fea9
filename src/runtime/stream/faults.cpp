#include "runtime/stream/faults.hpp"

#include <algorithm>
#include <vector>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "device/language/fault_report.cuh"
#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail {
namespace {

std::string cause_of(const fault_report& report) {
  if (report.kind == fault_kind::index) return describe_bad_index(report.index, report.extent, report.place);
  if (report.kind == fault_kind::assertion)
    return describe_failed_assertion(report.condition, report.file, report.place);
  return std::string(grid_barrier_misuse);
}

std::string triple_text(const triple& index) { return concat('(', join(index, ", "), ')'); }

class module_faults final : public fault_source {
 public:
  module_faults(gpu_context& gpu, std::string kernel, std::byte* channel)
      : gpu_(gpu), kernel_(std::move(kernel)), channel_(channel) {
    CUPRIC_DRIVER(cuMemAllocHost_v2, reinterpret_cast<void**>(&report_), sizeof(fault_report));
    open();
  }

  bool has_fault() const override {
    return static_cast<const volatile fault_kind&>(report_->kind) != fault_kind::none;
  }

  std::exception_ptr take_fault() override {
    const context_scope current(gpu_);
    for (stream& each : gpu_.streams()) each.recover_from_fault();
    for (stream& each : gpu_.capture_streams()) each.recover_from_fault();
    const kernel_error fault(describe_fault(kernel_, std::to_array(report_->block),
                                            std::to_array(report_->thread), cause_of(*report_)));
    open();
    return std::make_exception_ptr(fault);
  }

 private:
  /// Through the default stream, and waited for, so that kernels on any stream see it.
  void open() const {
    *report_ = {};
    const fault_channel unclaimed{report_, 0};
    CUPRIC_DRIVER(cuMemcpyHtoDAsync_v2, channel_, &unclaimed, sizeof unclaimed, nullptr);
    CUPRIC_DRIVER(cuStreamSynchronize, nullptr);
  }

  gpu_context& gpu_;
  std::string kernel_;
  std::byte* channel_;
  fault_report* report_ = nullptr;
};

}  // namespace

std::shared_ptr<fault_source> connect_fault_channel(gpu_context& gpu, const std::string& kernel,
                                                    std::byte* channel) {
  return std::make_shared<module_faults>(gpu, kernel, channel);
}

std::string kernels_in_flight() {
  const stream_order_lock lock;
  std::vector<std::string_view> names;
  for (gpu_context* gpu : gpu_context::all_open()) {
    for (const stream& each : gpu->streams()) {
      for (const char* name : each.unfinished_launches()) {
        if (std::find(names.begin(), names.end(), name) == names.end()) names.emplace_back(name);
      }
    }
  }
  return names.empty() ? "No kernel of cupric's was in flight."
                       : concat("The kernels in flight, oldest first: ", join(names, ", "), '.');
}

std::string describe_fault(std::string_view kernel, const triple& block, const triple& thread,
                           std::string_view cause) {
  return concat("kernel ", kernel, ", block ", triple_text(block), ", thread ", triple_text(thread), ": ",
                cause);
}

std::string describe_bad_index(long long index, long long extent, int axis) {
  return concat("index ", index, " is outside a span's axis ", axis, " of extent ", extent,
                "; compare it with extent() first, since a grid may reach past the edges");
}

std::string describe_failed_assertion(std::string_view condition, std::string_view file, int line) {
  return concat("assert(", condition, ") failed at ", file, ':', line);
}

}  // namespace cupric::detail
