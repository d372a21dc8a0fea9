// Precompiled for every layer, which halves the build. Each file still includes what it uses.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <complex>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>
