// `cupric-embed --compile`, which stands in front of the host's compiler as ccache does.
//
// No macro can give that compiler the GPU's branch of an `#if`, or make it parse `<<<...>>>`. So a unit that
// includes such a file is compiled from copies: of the file, adapted, and of those that lead to it. Any other
// unit goes to the compiler untouched.
#pragma once

#include <string>
#include <vector>

namespace cupric::detail::embed {

/// A manifest lists embedded files, one on each line. Gives the command's exit status.
int compile(const std::vector<std::string>& manifests, const std::vector<std::string>& command);

}  // namespace cupric::detail::embed
