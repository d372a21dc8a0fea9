#pragma once

#include <map>

inline std::map<int, int> host_table() { return {{1, 2}}; }
