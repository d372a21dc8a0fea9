#pragma once

namespace cupric::detail::cli {

/// The whole `cupric` command. Returns its exit code.
int run(int argc, char** argv);

}  // namespace cupric::detail::cli
