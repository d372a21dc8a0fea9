#pragma once

#include <optional>

#include "runtime/memory/buffer.hpp"

namespace cupric::detail {

/// One large copy of ordinary host memory, through pinned memory. The driver would do the same on one
/// thread, which is several times slower than the bus. Use it without the stream order lock.
class staging_area {
 public:
  /// The GPU must be current.
  static bool is_worthwhile(const void* host, std::size_t bytes);

  staging_area(stream& on, std::size_t bytes);
  ~staging_area();
  staging_area(const staging_area&) = delete;
  staging_area& operator=(const staging_area&) = delete;

  /// Each returns when the copy is done.
  void upload(std::byte* gpu, const std::byte* host);
  void download(std::byte* host, const std::byte* gpu);

 private:
  template <class Begin, class End>
  void run(Begin begin_piece, End end_piece);

  stream& on_;
  std::size_t bytes_;
  int workers_;
  std::optional<buffer> pinned_;
};

}  // namespace cupric::detail
