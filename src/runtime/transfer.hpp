// Copies between the host and a buffer. They wait for the copy, so call them without the library lock.
#pragma once

#include <cstddef>

#include "runtime/buffer.hpp"

namespace cupric::detail {

void download(buffer& source, std::size_t byte_offset, void* host, std::size_t bytes);
void upload(buffer& destination, std::size_t byte_offset, const void* host, std::size_t bytes);

}  // namespace cupric::detail
