#pragma once

#include <cupric/kernel.hpp>

void tally_in_second_unit(int amount, const cupric::array<int>& tallies);
cupric::expr<int> ranked_in_second_unit(const cupric::array<int>& x);
