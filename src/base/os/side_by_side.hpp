#pragma once

#include <functional>

namespace cupric::detail::os {

/// Runs `work(worker)` on this thread as worker 0, and on up to `workers - 1` new ones. The system may refuse
/// some, so each worker must take pieces until none is left. Throws what the first one that failed threw.
void side_by_side(int workers, const std::function<void(int)>& work);

}  // namespace cupric::detail::os
