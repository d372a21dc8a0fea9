// What the other translation units offer.
#pragma once

#include <cupric/kernel.hpp>

__global__ void defined_in_a_macro(int* out);
__global__ void defined_in_a_file(int* out);
__global__ void defined_in_the_archive(int* out);

/// Launches that unit's `same_static` into `out(0)` and its `same_anonymous` into `out(1)`, and applies its
/// `same_function` to `out(2)`.
void run_other_unit(const cupric::array<int>& out);

void run_archive(const cupric::array<int>& out);
