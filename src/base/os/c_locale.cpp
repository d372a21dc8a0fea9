#include "base/os/c_locale.hpp"

#include <mutex>
#include <string>
#include "base/process_state.hpp"

namespace cupric::detail::os {
namespace {

struct locale_state {
  std::mutex mutex;
  int scopes = 0;
  std::string of_process;
  locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
};

locale_state& locales() { return process_state<locale_state>(); }

}  // namespace

c_locale_scope::c_locale_scope() {
  const std::lock_guard lock(locales().mutex);
  if (locales().scopes == 0) locales().of_process = std::setlocale(LC_ALL, nullptr);
  ++locales().scopes;
  former_ = uselocale(locales().plain);
}

c_locale_scope::~c_locale_scope() {
  const std::lock_guard lock(locales().mutex);
  if (--locales().scopes == 0 && locales().of_process != std::setlocale(LC_ALL, nullptr))
    std::setlocale(LC_ALL, locales().of_process.c_str());
  uselocale(former_);
}

}  // namespace cupric::detail::os
