#include "jit/build.hpp"

#include <charconv>
#include <chrono>

#include "base/environment.hpp"
#include "base/log.hpp"
#include "base/statistics.hpp"
#include "cupric/error.hpp"
#include "jit/digest.hpp"
#include "jit/disk_cache.hpp"
#include "jit/embedded_headers.hpp"

namespace cupric::detail::jit {
namespace {

std::string digest_of_headers() {
  std::string all;
  for (const embedded_header& header : embedded_headers())
    all += concat(header.name, '\0', header.text, '\0');
  return digest(all);
}

/// Everything that decides NVRTC's output.
std::string cache_key(const toolkit::compiler& compiler, const program& code) {
  static const auto& headers = *new std::string(digest_of_headers());
  return digest(concat(headers, '\0', compiler.version, '\0', compiler.target, '\0', join(code.options, "\n"),
                       '\0', os::environment("NVRTC_APPEND_FLAGS").value_or(""), '\0', code.source));
}

compute_capability parse_architecture(const std::string& text) {
  int number = 0;
  const char* end = text.data() + text.size();
  if (!text.starts_with("sm_") || std::from_chars(text.data() + 3, end, number).ptr != end || number < 10) {
    throw error(concat("CUPRIC_VERIFY is \"", text, "\"; set it to an architecture such as sm_90"));
  }
  return {number / 10, number % 10};
}

}  // namespace

std::string build(const toolkit::compiler& compiler, const program& code) {
  static auto& cache = *new disk_cache(disk_cache::from_environment());
  ++counters.kernels_needed;
  const std::string key = cache_key(compiler, code);
  if (auto image = cache.find(key)) {
    log(topic::jit, "found ", code.name, " in the cache as ", key);
    return std::move(*image);
  }
  const auto start = std::chrono::steady_clock::now();
  std::string image = run_nvrtc(compiler, code);
  ++counters.kernels_compiled;
  const auto taken =
      std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  log(topic::jit, "compiled ", code.name, " for ", compiler.target, " in ", taken.count(), " ms as ", key);
  cache.store(key, image);
  return image;
}

cuda::function load(const gpu_context& gpu, const program& code) {
  const std::string image = build(toolkit::compiler_for_card(gpu.place().index()), code);
  const context_scope current(gpu);
  cuda::module module = nullptr;
  CUPRIC_DRIVER(cuModuleLoadData, &module, image.data());
  cuda::function kernel = nullptr;
  CUPRIC_DRIVER(cuModuleGetFunction, &kernel, module, code.name.c_str());
  return kernel;
}

const toolkit::compiler* verifying_compiler() {
  static const toolkit::compiler* const compiler = []() -> const toolkit::compiler* {
    const auto architecture = os::environment("CUPRIC_VERIFY");
    return architecture ? &toolkit::compiler_for_capability(parse_architecture(*architecture)) : nullptr;
  }();
  return compiler;
}

}  // namespace cupric::detail::jit
