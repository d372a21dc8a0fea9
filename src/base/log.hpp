#pragma once

#include <string_view>

#include "base/text.hpp"

namespace cupric::detail {

/// The words that `CUPRIC_DEBUG` takes.
enum class topic { toolkit, jit, memory };

bool logging(topic subject);
void write_log(topic subject, std::string_view message);

template <class... Pieces>
void log(topic subject, const Pieces&... pieces) {
  if (logging(subject)) write_log(subject, concat(pieces...));
}

/// One line on stderr, whatever `CUPRIC_DEBUG` says.
void warn(std::string_view message);

}  // namespace cupric::detail
