// Running primitives. Whatever the primitive, this orders it with other work, and it is captured and
// profiled.
#pragma once

#include <initializer_list>

#include "backend/primitives.hpp"

namespace cupric::detail::exec {

/// For one result: an expression, which the planner runs as a step of whatever uses it. No input is empty.
/// An array arrives with its own strides, and an expression in row-major order.
handle routine(const primitive& op, std::vector<handle> inputs, dtype type, const shape& extents);

/// Runs it now, on arrays. The outputs are the caller's own, or null for the routine to allocate.
void run_routine(const primitive& op, std::span<const handle> inputs, std::span<handle> outputs);
inline void run_routine(const primitive& op, std::initializer_list<handle> inputs,
                        std::span<handle> outputs) {
  run_routine(op, std::span(inputs), outputs);
}
void run_routine(const primitive& op, std::initializer_list<handle> inputs,
                 std::initializer_list<handle> outputs);

/// Ask before making the outputs.
bool supports(const primitive& op, device place, std::initializer_list<handle> inputs = {});

/// The one result of a routine that runs now, or null if the device does not support it.
handle try_routine(const primitive& op, std::initializer_list<handle> inputs, dtype type,
                   const shape& extents);

}  // namespace cupric::detail::exec
