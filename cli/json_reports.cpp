#include <nlohmann/json.hpp>

#include "cli/reports.hpp"

namespace cupric::detail::cli {
namespace {

using namespace toolkit;
using json = nlohmann::json;

// Rises only if a key changes its meaning or goes away.
constexpr int format_version = 1;

std::string print(json document) {
  document["format"] = format_version;
  // Paths need not be UTF-8.
  return document.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

json or_null(std::string_view text) { return text.empty() ? json() : json(text); }

template <class T>
json or_null(const std::optional<T>& value) {
  return value ? json(*value) : json();
}

json summary(const candidate& item) {
  return {{"version", to_text(item.kit.version)},
          {"root", or_null(item.kit.root)},
          {"usable", item.checked.usable},
          {"chosen", item.chosen},
          {"reason", item.checked.reason}};
}

std::string print_toolkits(const toolkit_report& toolkits, const json& entries) {
  const auto& pin = toolkits.found.pin;
  return print({{"toolkits", entries},
                {"pin", pin ? json(pin->text) : json()},
                {"notes", toolkits.found.notes},
                {"problem", or_null(toolkits.problem)}});
}

json stored(const stored_toolkit& kit) {
  return {{"version", to_text(kit.version)}, {"root", kit.folder}, {"parts", kit.components}};
}

class json_style : public reports {
  std::string doctor(const report::findings& result) const override {
    json findings = json::array();
    for (const report::finding& item : result) {
      findings.push_back({{"topic", item.topic},
                          {"status", to_text(item.level)},
                          {"text", item.text},
                          {"cure", or_null(item.cure)}});
    }
    return print({{"healthy", report::is_healthy(result)}, {"findings", findings}});
  }

  std::string devices(const std::vector<device_row>& rows, const std::string& driver_problem) const override {
    json entries = json::array();
    for (const device_row& row : rows) {
      entries.push_back({{"index", entries.size()},
                         {"name", row.gpu.name},
                         {"capability", dotted(row.gpu.capability)},
                         {"memory_bytes", row.gpu.memory},
                         {"target", or_null(row.target)},
                         {"problem", or_null(row.problem)},
                         {"uuid", or_null(row.uuid)},
                         {"utilization_percent", or_null(row.telemetry.utilization_percent)},
                         {"memory_utilization_percent", or_null(row.telemetry.memory_utilization_percent)},
                         {"temperature_celsius", or_null(row.telemetry.temperature_celsius)},
                         {"power_watts", or_null(row.telemetry.power_watts)},
                         {"power_limit_watts", or_null(row.telemetry.power_limit_watts)},
                         {"clock_megahertz", or_null(row.telemetry.clock_megahertz)},
                         {"memory_clock_megahertz", or_null(row.telemetry.memory_clock_megahertz)}});
    }
    return print({{"devices", entries}, {"problem", or_null(driver_problem)}});
  }

  std::string supported() const override {
    json entries = json::array();
    for (const architecture& row : architectures()) {
      entries.push_back({{"capability", dotted(row.capability)},
                         {"architecture", or_null(row.name)},
                         {"supported", row.last.value_or(oldest_supported) >= oldest_supported},
                         {"first_toolkit", to_text(row.first)},
                         {"last_toolkit", row.last ? json(to_text(*row.last)) : json()}});
    }
    return print({{"capabilities", entries}});
  }

  std::string list(const toolkit_report& toolkits) const override {
    json entries = json::array();
    for (const candidate& item : toolkits.candidates) {
      json& entry = entries.emplace_back(summary(item));
      entry["in_store"] = item.kit.in_store;
      entry["libraries"] = item.kit.libraries;
      entry["include_folders"] = item.kit.include_folders;
    }
    return print_toolkits(toolkits, entries);
  }

  std::string why(const toolkit_report& toolkits) const override {
    json entries = json::array();
    for (const candidate& item : toolkits.candidates) {
      json& branches = entries.emplace_back(summary(item))["constraints"];
      for (const constraint& branch : item.checked.constraints) {
        branches.push_back({{"met", branch.met}, {"text", branch.text}, {"because", branch.because}});
      }
    }
    return print_toolkits(toolkits, entries);
  }

  std::string pinned(const std::optional<std::string>& pin) const override {
    return print({{"pin", or_null(pin)}});
  }

  std::string installed(const std::optional<install_outcome>& outcome) const override {
    return print(
        {{"changed", outcome && outcome->changed}, {"toolkit", outcome ? stored(outcome->toolkit) : json()}});
  }

  std::string removed(const stored_toolkit& kit) const override {
    return print({{"changed", true}, {"toolkit", stored(kit)}});
  }

  std::string cache(const cache_report& state) const override {
    return print({{"folder", or_null(state.folder)},
                  {"kernels", state.kernels},
                  {"bytes", state.bytes},
                  {"limit_bytes", state.limit},
                  {"free_bytes", or_null(state.free)},
                  {"deleted_bytes", state.deleted_bytes.value_or(0)}});
  }

  std::string precompiled(const std::string& folder,
                          const std::vector<precompiled_set>& sets) const override {
    json listed = json::array();
    for (const auto& [set, kernels, bytes] : sets) {
      listed.push_back({{"target", set.target},
                        {"cuda", set.cuda_major},
                        {"cupric", set.library_version},
                        {"kernels", kernels},
                        {"bytes", bytes}});
    }
    return print({{"folder", folder}, {"sets", listed}});
  }
};

}  // namespace

const reports& json_reports() {
  static const json_style output;
  return output;
}

std::string json_error(const std::string& message) { return print({{"error", message}}); }

}  // namespace cupric::detail::cli
