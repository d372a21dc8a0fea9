#pragma once

#include <span>

#include "expr/survey.hpp"

namespace cupric::detail::exec {

/// Before a write to an array: makes every live expression that reads those elements independent of them,
/// except the ones being written. Call it under the library lock.
void settle_readers(const node& array, std::span<const handle> being_written = {});

/// The same before a graph writes to some storage. Expressions written in its capture go on naming its
/// results.
void settle_readers_of_graph(const storage& data, std::uint32_t capture);

/// Whether no expression that someone holds will read the storage once the goals are computed.
bool is_read_only_for(const storage& data, std::span<const goal> goals);

}  // namespace cupric::detail::exec
