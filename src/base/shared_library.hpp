#pragma once

#include <string>

namespace cupric::detail::os {

/// A library loaded at run time. It is never unloaded: destructors may still call into it at exit.
class shared_library {
 public:
  shared_library() = default;
  /// Loads a path, or a bare name from the loader's search path. On failure `problem()` says why.
  explicit shared_library(const std::string& name);

  explicit operator bool() const { return handle_ != nullptr; }
  const std::string& problem() const { return problem_; }
  /// Null if the library lacks it.
  void* symbol(const char* name) const;

  template <class Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(symbol(name));
  }

 private:
  void* handle_ = nullptr;
  std::string problem_;
};

}  // namespace cupric::detail::os
