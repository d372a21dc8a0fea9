// What the whole programs share: their size, their clock and their report.
#pragma once

#include <chrono>
#include <cupric/cupric.hpp>
#include <iostream>

namespace cu = cupric;

/// The full size on a GPU, and a quick one on the CPU.
inline int size_for_device(int full, int quick) { return cu::current_device().is_gpu() ? full : quick; }

/// Runs the work twice and prints the second time, since the first compiles its kernels.
template <class Work>
auto timed(const Work& work) {
  work();
  cu::synchronize();
  const auto began = std::chrono::steady_clock::now();
  auto result = work();
  cu::synchronize();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - began;
  std::cout << "device: " << cu::current_device().name() << "\ntime: " << taken.count() << " ms\n";
  return result;
}

/// Gives the exit status.
inline int report(const char* what, double error, double allowed) {
  const bool right = error <= allowed;
  std::cout << what << ": " << error << (right ? ", within " : ", WRONG: more than ") << allowed << '\n';
  return right ? 0 : 1;
}
