#pragma once

#include "exec/forwarding_backend.hpp"

namespace cupric::detail::exec {

/// Inside a capture it keeps the CPU's work, with copies of all that it points to, for the graph's launches.
class recording_backend final : public forwarding_backend {
 public:
  /// Launches go to `replaying`.
  recording_backend(backend& inner, backend& replaying) : forwarding_backend(inner), replaying_(replaying) {}

  void run(const step& work, std::span<const step> follow) override;
  void run(routine_call& call) override;
  void launch(const kernel_call& call) override;

 private:
  backend& replaying_;
};

}  // namespace cupric::detail::exec
