// Finds what means something else on the CPU, though both compilers see the same code.
#pragma once

#include "jit/reading/outline.hpp"

namespace cupric::detail::jit::reading {

/// Where the code may reach memory as another type than it has, which strict aliasing forbids. Null if
/// nowhere. Casts to characters never count.
const word* find_type_punning(const outline::usage& used, bool vectors_count);

/// Where lanes of a warp pass values through volatile shared memory with no barrier. Null if nowhere.
const word* find_warp_synchronous_code(const outline::usage& used);

}  // namespace cupric::detail::jit::reading
