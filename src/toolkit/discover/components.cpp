#include "toolkit/discover/components.hpp"

#include <cctype>

#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail::toolkit {
namespace {

constexpr std::array library_table = std::to_array<library_kind>({
    {"nvrtc", "NVRTC", "nvrtc", {12, 13}},
    {"cudart", "CUDA runtime", "headers", {12, 13}},
    {"nvJitLink", "nvJitLink", "nvjitlink", {12, 13}},
    {"cublasLt", "cuBLASLt", "cublas", {12, 13}, "", "nvrtc"},
    {"cublas", "cuBLAS", "cublas", {12, 13}, "cublasLt"},
    {"cufft", "cuFFT", "cufft", {11, 12}, "", "nvrtc,nvJitLink"},
    {"curand", "cuRAND", "curand", {10, 10}},
    {"cusparse", "cuSPARSE", "cusparse", {12, 12}, "nvJitLink"},
    {"cusolver", "cuSOLVER", "cusolver", {11, 12}, "nvJitLink,cublasLt,cublas,cusparse"},
    {"cupti", "CUPTI", "cupti", {12, 13}},
});

constexpr std::array part_table = std::to_array<part>({
    {"nvrtc", "", 90, 220},
    {"headers", "", 50, 130},
    {"nvjitlink", "", 50, 120},
    {"cublas", "", 560, 820},
    {"cufft", "nvjitlink", 200, 290},
    {"curand", "", 80, 170},
    {"cusparse", "nvjitlink", 350, 470},
    {"cusolver", "cublas,cusparse", 330, 480},
    {"cupti", "", 20, 50},
});

bool same_letters(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

// cublas64_12.dll is 12, but nvrtc64_120_0.dll is 12.0 and nvrtc-builtins64_129.dll is 12.9.
std::vector<int> windows_version(std::string_view rest) {
  if (rest.starts_with("64")) rest.remove_prefix(2);
  if (!rest.starts_with('_') || !rest.ends_with(".dll") || mentions(rest, ".alt")) return {};
  std::vector<int> numbers = leading_numbers(rest.substr(1));
  if (numbers.size() == 1 && numbers[0] >= 100) return {numbers[0] / 10, numbers[0] % 10};
  return numbers;
}

}  // namespace

std::span<const library_kind> library_kinds() { return library_table; }
std::span<const part> parts() { return part_table; }

strings default_parts() {
  strings names = with_needed_parts({"all"});
  // Only `CUPRIC_RAW` reaches it.
  std::erase(names, "cupti");
  return names;
}

strings compiler_parts() { return {"nvrtc", "headers"}; }

const library_kind* find_library_kind(std::string_view name) {
  for (const library_kind& kind : library_table) {
    if (same_letters(kind.name, name)) return &kind;
  }
  return nullptr;
}

std::vector<int> file_version(std::string_view library, std::string_view file, platform system) {
  if (system == platform::windows) {
    return file.starts_with(library) ? windows_version(file.substr(library.size())) : std::vector<int>();
  }
  if (!file.starts_with("lib") || !file.substr(3).starts_with(library)) return {};
  file.remove_prefix(3 + library.size());
  const auto pattern = file.starts_with(".so.") ? version_pattern::parse(file.substr(4)) : std::nullopt;
  return pattern ? pattern->numbers : std::vector<int>();
}

strings with_needed_parts(const strings& names) {
  strings known, wanted = {"nvrtc"};
  for (const part& row : part_table) known.emplace_back(row.name);
  for (const std::string& name : names) {
    const auto same = [&](const std::string& other) { return same_letters(name, other); };
    if (const auto found = std::find_if(known.begin(), known.end(), same); found != known.end()) {
      wanted.push_back(*found);
    } else if (name == "all") {
      wanted = known;
    } else {
      throw toolkit_error(
          concat("a toolkit has no part \"", name, "\"; choose from ", join(known, ", "), " or all"));
    }
  }
  std::for_each(part_table.rbegin(), part_table.rend(), [&](const part& row) {
    if (!contains(wanted, row.name)) return;
    for (const std::string& need : split(row.needs, ',')) wanted.push_back(need);
  });
  std::erase_if(known, [&](const std::string& name) { return !contains(wanted, name); });
  return known;
}

strings extras_for(const strings& names, int major) {
  strings extras;
  for (const std::string& name : names) {
    if (name == "headers") {
      // CUDA 12 keeps include/crt in nvcc's wheel.
      extras.insert(extras.end(), {"cudart", "cccl", major == 12 ? "nvcc" : "crt"});
    } else {
      extras.push_back(name);
    }
  }
  return extras;
}

}  // namespace cupric::detail::toolkit
