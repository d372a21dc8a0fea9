#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

/// While it lives, other code may write an array through a pointer, and so new expressions read copies of it.
/// Make it under the library lock.
class write_loan final : writer {
 public:
  /// Who writes: work on that stream, the host if it is null, or with neither, code that keeps its own order.
  write_loan(const node& array, std::optional<stream*> on);
  ~write_loan();
  write_loan(const write_loan&) = delete;
  write_loan& operator=(const write_loan&) = delete;

 private:
  handle snapshot(node& array) const override;
  void take_turn() const;

  std::shared_ptr<storage> data_;
  footprint written_;
  std::optional<stream*> on_;
};

}  // namespace cupric::detail::exec
