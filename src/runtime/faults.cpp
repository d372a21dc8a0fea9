#include "runtime/faults.hpp"

#include <algorithm>
#include <vector>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "device/language/fault_report.cuh"
#include "runtime/bad_indices.hpp"
#include "runtime/deferred.hpp"
#include "runtime/gpu_context.hpp"

namespace cupric::detail {
namespace {

struct watched_module {
  gpu_context* gpu;
  std::string kernel;
  std::byte* channel;
  fault_report* report;

  bool has_fault() const { return static_cast<const volatile fault_kind&>(report->kind) != fault_kind::none; }

  /// Through the default stream, and waited for, so that kernels on any stream see it.
  void open() const {
    *report = {};
    const fault_channel unclaimed{report, 0};
    CUPRIC_DRIVER(cuMemcpyHtoDAsync_v2, channel, &unclaimed, sizeof unclaimed, nullptr);
    CUPRIC_DRIVER(cuStreamSynchronize, nullptr);
  }
};

std::vector<watched_module>& watched() {
  static auto& modules = *new std::vector<watched_module>;
  return modules;
}

std::string cause_of(const fault_report& report) {
  if (report.kind == fault_kind::index) return describe_bad_index(report.index, report.extent, report.place);
  if (report.kind == fault_kind::assertion)
    return describe_failed_assertion(report.condition, report.file, report.place);
  return std::string(grid_barrier_misuse);
}

std::string triple_text(const triple& index) { return concat('(', join(index, ", "), ')'); }

}  // namespace

void watch_for_faults(gpu_context& gpu, const std::string& kernel, std::byte* channel) {
  void* report = nullptr;
  CUPRIC_DRIVER(cuMemAllocHost_v2, &report, sizeof(fault_report));
  watched().push_back({&gpu, kernel, channel, static_cast<fault_report*>(report)});
  watched().back().open();
}

void report_faults() {
  const library_lock lock;
  std::vector<std::string> messages;
  for (const watched_module& module : watched()) {
    if (!module.has_fault()) continue;
    const context_scope current(*module.gpu);
    // The kernel may still be running, on another thread's stream.
    for (stream& each : module.gpu->streams()) each.recover_from_fault();
    for (stream& each : module.gpu->capture_streams()) each.recover_from_fault();
    const fault_report& report = *module.report;
    messages.push_back(describe_fault(module.kernel, std::to_array(report.block),
                                      std::to_array(report.thread), cause_of(report)));
    module.open();
  }
  if (!messages.empty()) throw kernel_error(join(messages, "\n"));
  report_bad_index();
  finish_deferred_work();
}

std::string kernels_in_flight() {
  const library_lock lock;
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
