#pragma once

#include <cupric/io.hpp>
#include <fstream>
#include <random>

#include "support/checks.hpp"
#include "support/python.hpp"

namespace cupric::test {

inline std::string contents_of(const std::string& path) {
  return printed(std::ifstream(path, std::ios::binary).rdbuf());
}

/// Writes a file, and gives its path.
inline std::string written(const std::string& path, const std::string& bytes) {
  // Overwriting would make some file systems flush.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// Changes, drops, repeats or inserts a few bytes, or cuts off the end.
inline std::string mutated(std::string bytes, const std::vector<std::string>& words, std::mt19937& random) {
  for (auto changes = 1 + random() % 3; changes > 0 && !bytes.empty(); --changes) {
    const std::size_t at = random() % bytes.size(), length = 1 + random() % 4;
    switch (random() % 6) {
      case 0: bytes[at] = static_cast<char>(random()); break;
      case 1: bytes.erase(at, length); break;
      case 2: bytes.insert(at, bytes.substr(at, length)); break;
      case 3: bytes.resize(at); break;
      default: {
        const std::string& word = words[random() % words.size()];
        bytes.replace(at, random() % 2 * word.size(), word);
      }
    }
  }
  return bytes;
}

}  // namespace cupric::test
