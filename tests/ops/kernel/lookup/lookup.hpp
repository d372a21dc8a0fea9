#pragma once

#include <vector>

/// What the kernels of lookup.cpp write, each of which depends on finding exactly the files that it includes.
std::vector<int> results_of_lookups();
