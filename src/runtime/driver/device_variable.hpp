#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/memory/buffer.hpp"

namespace cupric::detail {

/// A `__device__` or `__constant__` variable on one GPU. Every module that uses it has a copy, and this keeps
/// them behaving as one: a copy is brought up to date before a kernel sees it. Use it under the stream order
/// lock.
class device_variable {
 public:
  /// The one of that identity. If it is new, `copy` holds its first value.
  static device_variable& shared(device gpu, const std::string& identity, std::span<std::byte> copy);

  device_variable(device gpu, std::span<std::byte> first_copy);

  void will_use(std::byte* copy, stream& on, bool writes);
  /// For a graph that starts by reading one copy, and leaves some up to date.
  void will_use_in_graph(std::byte* needed, const std::vector<std::byte*>& afterwards, stream& on);
  /// The first copy, up to date and ordered on the stream, for the host to read or write.
  buffer& for_host(stream& on, bool writes);

 private:
  /// The first copy, whose pending work stands for that of all.
  buffer first_;
  std::vector<std::byte*> up_to_date_;
};

}  // namespace cupric::detail
