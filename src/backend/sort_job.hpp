#pragma once

#include "backend/primitives.hpp"

namespace cupric::detail {

/// A sort's call, in the terms that both devices use.
struct sort_job : primitives::sort {
  sort_job(const primitives::sort& op, const routine_call& call)
      : sort(op),
        keys(call.input(0).first_element()),
        type(call.input(0).type),
        length(call.input(0).extents[-1]),
        rows(call.input(0).size / length) {
    if (call.outputs.empty()) return;
    if (gives_keys) sorted = call.outputs.front()->first_element();
    if (gives_order) order = call.outputs.back()->first_element();
  }

  const std::byte* keys;
  dtype type;
  std::int64_t length, rows;
  std::byte *sorted = nullptr, *order = nullptr;
};

}  // namespace cupric::detail
