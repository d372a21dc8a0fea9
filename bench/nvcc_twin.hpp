// nvcc's build of the classic kernels, launched by the bare driver. Loading it into the benchmark's own
// process puts both contenders on the same memory, stream and clocks.
#pragma once

#include <dlfcn.h>

#include <cupric/kernel.hpp>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>

template <class T>
auto as_raw(const T& argument) {
  if constexpr (cupric::operand<T>) {
    // An array's storage never moves, so the pointer outlasts the loan.
    return cupric::borrow(argument).data();
  } else {
    return argument;
  }
}

class nvcc_twin {
 public:
  explicit nvcc_twin(const std::string& cubin_file) {
    std::ifstream file(cubin_file, std::ios::binary);
    image_.assign(std::istreambuf_iterator<char>(file), {});
    if (image_.empty()) throw std::runtime_error("cannot read " + cubin_file);
    stream_ = cupric::borrow(cupric::zeros(1)).stream();
    void* context = nullptr;
    call("cuStreamGetCtx", stream_, &context);
    call("cuCtxSetCurrent", context);
    call("cuModuleLoadData", &module_, image_.data());
  }

  /// A bare `cuLaunchKernel`, with everything looked up beforehand. Arrays become pointers, and the other
  /// arguments must have their parameters' types.
  template <class... Arguments>
  std::function<void()> launcher(const std::string& name, const cupric::launch_config& config,
                                 const Arguments&... arguments) const {
    using u = unsigned;
    const auto launch = entry<void*, u, u, u, u, u, u, u, void*, void**, void**>("cuLaunchKernel");
    const dim3 grid(config.blocks.x, config.blocks.y, config.blocks.z);
    const dim3 block(config.threads.x, config.threads.y, config.threads.z);
    return [=, kernel = find(name), stream = stream_, shared = static_cast<u>(config.shared_bytes.value),
            ... values = as_raw(arguments)]() mutable {
      void* addresses[] = {&values...};
      check(launch(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, addresses,
                   nullptr),
            "cuLaunchKernel");
    };
  }

  void wait() const { call("cuStreamSynchronize", stream_); }

 private:
  template <class... Parameters>
  static auto entry(const char* name) -> int (*)(Parameters...) {
    static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    void* address = driver == nullptr ? nullptr : dlsym(driver, name);
    if (address == nullptr) throw std::runtime_error(std::string("cannot load ") + name);
    return reinterpret_cast<int (*)(Parameters...)>(address);
  }

  static void check(int status, const char* name) {
    if (status != 0) throw std::runtime_error(name + (" gave error " + std::to_string(status)));
  }

  template <class... Parameters>
  static void call(const char* name, Parameters... arguments) {
    check(entry<Parameters...>(name)(arguments...), name);
  }

  /// The cubin's section names hold the mangled names.
  void* find(const std::string& name) const {
    const std::string section = ".text.";
    const std::size_t place = image_.find(section + "_Z" + std::to_string(name.size()) + name);
    if (place == std::string::npos) throw std::runtime_error("the twin has no kernel " + name);
    void* kernel = nullptr;
    call("cuModuleGetFunction", &kernel, module_, image_.c_str() + place + section.size());
    return kernel;
  }

  std::string image_;
  void* module_ = nullptr;
  void* stream_ = nullptr;
};
