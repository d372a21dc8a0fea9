#pragma once

#include "expr/graph/node.hpp"

namespace cupric::detail::exec {

/// While it lives, other code may write an array through a pointer, and so new expressions read copies of it.
class write_loan {
 public:
  /// `on` is as in `outside_writer`.
  write_loan(const node& array, std::optional<stream*> on);
  ~write_loan();
  write_loan(const write_loan&) = delete;
  write_loan& operator=(const write_loan&) = delete;

 private:
  std::weak_ptr<storage> data_;
};

}  // namespace cupric::detail::exec
