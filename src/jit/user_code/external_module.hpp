// A module that a user gives as text or as bytes.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "cupric/detail/kernel_arguments.hpp"
#include "jit/compile/module.hpp"

namespace cupric::detail::jit {

class external_module {
 public:
  /// `origin` names it in errors. Each finds what faults it can on the current device now.
  static external_module& from_source(std::string_view source, const std::string& origin);
  static external_module& from_image(std::string_view bytes, const std::string& origin);

  /// Throws unless it has that kernel, with parameters of those sizes.
  loaded_kernel kernel(gpu_context& gpu, const std::string& name,
                       std::span<const kernel_parameter> parameters);
  std::span<std::byte> variable(gpu_context& gpu, const std::string& name);

 private:
  external_module(std::string origin, program code, std::string image)
      : origin_(std::move(origin)), code_(std::move(code)), image_(std::move(image)) {}

  static external_module& checked_and_kept(external_module made);
  const loaded_module& on(gpu_context& gpu);
  std::string symbol_of_kernel(const std::string& image, const std::string& name) const;

  std::string origin_;
  program code_;
  /// Empty for source.
  std::string image_;
  std::map<const gpu_context*, loaded_module> loaded_;
  /// Threads that need this module wait for one to load it.
  std::unique_ptr<std::mutex> loading_ = std::make_unique<std::mutex>();
};

/// How many bytes a kernel gets for it.
std::size_t size_as_argument(const kernel_parameter& parameter);

}  // namespace cupric::detail::jit
