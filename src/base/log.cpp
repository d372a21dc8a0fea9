#include "base/log.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <sstream>

#include "base/os/environment.hpp"

namespace cupric::detail {
namespace {

constexpr std::array<std::string_view, 4> topic_names{"toolkit", "jit", "code", "memory"};

unsigned requested_topics() {
  unsigned topics = 0;
  std::istringstream words(os::environment("CUPRIC_DEBUG").value_or(""));
  for (std::string word; std::getline(words >> std::ws, word, ',');) {
    const auto* found = std::find(topic_names.begin(), topic_names.end(), word);
    if (found != topic_names.end()) {
      topics |= 1U << (found - topic_names.begin());
    } else {
      warn(concat("CUPRIC_DEBUG has no topic \"", word, "\"; choose from ", join(topic_names, ",")));
    }
  }
  return topics;
}

}  // namespace

bool logging(topic subject) {
  static const unsigned topics = requested_topics();
  return (topics >> static_cast<int>(subject) & 1) != 0;
}

void write_log(topic subject, std::string_view message) {
  std::fputs(concat("cupric[", topic_names[static_cast<int>(subject)], "]: ", message, '\n').c_str(), stderr);
}

void warn(std::string_view message) { std::fputs(concat("cupric: ", message, '\n').c_str(), stderr); }

}  // namespace cupric::detail
