#pragma once

#include "toolkit/discover/snapshot.hpp"

namespace cupric::detail::toolkit {

/// Every toolkit on a machine, and the user's pin. It loads nothing, starts no process and keeps nothing on
/// disk. The driver's part of the snapshot is left to the caller. Throws if the pin cannot be read.
snapshot discover(const machine& host);

/// The same with another pin, or with none.
snapshot discover(const machine& host, std::optional<toolkit_pin> pin);

}  // namespace cupric::detail::toolkit
