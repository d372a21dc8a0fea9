#include "base/os/environment.hpp"

#include <charconv>
#include <cstdlib>
#include <mutex>
#include <string>

#include "base/process_state.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"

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

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::int64_t> environment_count(const char* name, std::int64_t least, std::int64_t most) {
  const auto text = environment(name);
  if (!text) return std::nullopt;
  std::int64_t count = 0;
  const char* end = text->data() + text->size();
  const auto parsed = std::from_chars(text->data(), end, count);
  if (parsed.ec != std::errc() || parsed.ptr != end || count < least || count > most) {
    throw error(concat(name, " is \"", *text, "\"; set it to a whole number from ", least, " to ", most));
  }
  return count;
}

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
