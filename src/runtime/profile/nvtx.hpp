// Ranges for Nsight. NVTX has no library of its own: a tool names one in the environment, which fills in a
// table of functions.
#pragma once

namespace cupric::detail::nvtx {

/// Whether the process runs under such a tool.
bool is_wanted();

void push_range(const char* name);
void pop_range();

}  // namespace cupric::detail::nvtx
