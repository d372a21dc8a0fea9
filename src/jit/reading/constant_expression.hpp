#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "jit/reading/words.hpp"

namespace cupric::detail::jit::reading {

using name_values = std::function<std::optional<std::int64_t>(std::string_view name)>;

/// An integer expression such as an `#if` takes. Unset if it is anything else, or a name has no value.
std::optional<std::int64_t> evaluate(word_span expression, const name_values& value_of);

}  // namespace cupric::detail::jit::reading
