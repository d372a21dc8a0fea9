#pragma once

#include <clocale>

namespace cupric::detail::os {

/// Puts this thread in the "C" locale. When the last such scope ends, the process gets back the locale that
/// it had before the first, which NVRTC 12.0 to 12.4 change.
class c_locale_scope {
 public:
  c_locale_scope();
  ~c_locale_scope();
  c_locale_scope(const c_locale_scope&) = delete;
  c_locale_scope& operator=(const c_locale_scope&) = delete;

 private:
  locale_t former_ = nullptr;
};

}  // namespace cupric::detail::os
