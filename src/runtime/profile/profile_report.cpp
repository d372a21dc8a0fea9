// A profile as a table, and as a Chrome trace.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <map>
#include <ostream>
#include <set>
#include <system_error>
#include <utility>

#include "base/os/files.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/profile.hpp"
#include "runtime/driver/devices.hpp"

namespace cupric::detail {
namespace {

const char* name_of_activity(activity kind) {
  static constexpr std::array names{"kernel", "library", "graph", "copy", "allocate", "compile", "range"};
  return names.at(static_cast<std::size_t>(kind));
}

/// Whatever the locale.
std::string with_decimals(double number, int decimals) {
  std::array<char, 64> digits{};
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, decimals).ptr};
}

std::string format_seconds(double seconds) {
  if (seconds >= 1) return with_decimals(seconds, 2) + " s ";
  return seconds >= 1e-3 ? with_decimals(seconds * 1e3, 2) + " ms" : with_decimals(seconds * 1e6, 2) + " us";
}

std::string table_line(const std::array<std::string, 8>& cells) {
  std::array<char, 256> line{};
  std::snprintf(line.data(), line.size(), "%10s %6s %8s %10s %8s  %-6s %-8s ", cells[0].c_str(),
                cells[1].c_str(), cells[2].c_str(), cells[3].c_str(), cells[4].c_str(), cells[5].c_str(),
                cells[6].c_str());
  return concat(line.data(), cells[7], '\n');
}

/// A loop whose sizes drift has a row for each turn, so a kernel with many shapes gets one for them all.
std::vector<profile_row> with_shapes_merged(std::span<const profile_row> rows) {
  constexpr std::size_t max_shapes = 8;
  std::map<std::pair<int, std::string_view>, std::vector<const profile_row*>> kernels;
  std::vector<profile_row> merged;
  for (const profile_row& row : rows) {
    if (row.kind == activity::kernel && row.name.ends_with(']')) {
      kernels[{row.device.index(), std::string_view(row.name).substr(0, row.name.rfind('['))}].push_back(
          &row);
    } else {
      merged.push_back(row);
    }
  }
  for (const auto& [key, shapes] : kernels) {
    if (shapes.size() <= max_shapes) {
      for (const profile_row* row : shapes) merged.push_back(*row);
      continue;
    }
    profile_row all{activity::kernel, concat(key.second, ", in ", shapes.size(), " shapes"),
                    shapes[0]->device};
    for (const profile_row* row : shapes)
      all.count += row->count, all.time += row->time, all.bytes += row->bytes;
    merged.push_back(std::move(all));
  }
  std::ranges::stable_sort(merged, std::greater(), &profile_row::time);
  return merged;
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') {
      quoted += concat('\\', letter);
    } else if (static_cast<unsigned char>(letter) < ' ') {
      quoted += concat("\\u00", letter >> 4, "0123456789abcdef"[letter & 15]);
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

/// The trace has a process for the host, with its threads, and one for each GPU, with its streams.
std::string lane_names(int process, int lane) {
  const auto name = [&](const char* of, const std::string& text) {
    return concat(R"(,
{"ph":"M","name":")",
                  of, R"(_name","pid":)", process, R"(,"tid":)", lane, R"(,"args":{"name":")", text, "\"}}");
  };
  return name("process", process == 1 ? "host" : concat("gpu:", process - 2)) +
         name("thread", concat(process == 1 ? "thread " : "stream ", lane));
}

}  // namespace
}  // namespace cupric::detail

std::ostream& cupric::operator<<(std::ostream& out, const profile_report& report) {
  using namespace detail;
  const double wall = report.wall_time().count();
  std::string text = table_line({"time", "share", "count", "each", "GB/s", "device", "kind", "name"});
  for (const profile_row& row : with_shapes_merged(report.rows())) {
    const double seconds = row.time.count();
    const bool moves_bytes = row.bytes > 0 && row.kind != activity::allocation;
    text += table_line(
        {format_seconds(seconds), with_decimals(100 * seconds / wall, 1) + '%', concat(row.count),
         format_seconds(seconds / static_cast<double>(std::max<std::int64_t>(row.count, 1))),
         moves_bytes ? with_decimals(row.gigabytes_per_second(), 1) : "", to_text(row.device),
         name_of_activity(row.kind),
         row.kind == activity::allocation ? concat(row.name, ", ", format_bytes(row.bytes), " in all")
                                          : row.name});
  }
  const std::string total = format_seconds(wall);
  return out << concat(text, std::string(10 - std::min<std::size_t>(total.size(), 10), ' '), total,
                       " on the wall clock\n");
}

void cupric::profile_report::write_trace(const file_path& path) const try {
  using namespace detail;
  os::atomic_file file(path);
  std::string text = concat(R"({"otherData":{"events_left_out":)", events_left_out_, R"(},"traceEvents":[
{"ph":"M","name":"process_sort_index","pid":1,"args":{"sort_index":0}})");
  std::set<std::pair<int, int>> named_lanes;
  for (const trace_event& event : events_) {
    const profile_row& row = rows_[event.row];
    const int process = event.on_stream ? row.device.index() + 2 : 1;
    if (named_lanes.emplace(process, event.lane).second) text += lane_names(process, event.lane);
    if (text.size() > 1 << 20) file.write(std::exchange(text, {}));
    text += concat(",\n", R"({"ph":"X","name":)", json_string(row.name), R"(,"cat":")",
                   name_of_activity(row.kind), R"(","pid":)", process, R"(,"tid":)", event.lane, R"(,"ts":)",
                   with_decimals(event.start_seconds * 1e6, 3), R"(,"dur":)",
                   with_decimals(event.seconds * 1e6, 3), R"(,"args":{"bytes":)", event.bytes, "}}");
  }
  file.write(text + "\n]}\n");
  file.commit();
} catch (const std::system_error& failure) {
  throw error(detail::concat("cannot write the trace to ", path, ": ", failure.code().message(),
                             "; name a file in a folder that you can write"));
}
