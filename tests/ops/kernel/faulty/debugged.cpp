// The only file built with debug information, which gdb would otherwise take long to read.
#include "debugged.cuh"

/// Launches the kernel, and gives the line on which it stores.
int run_debugged() {
  cupric::launch<debugged>({.threads = 8}, cupric::zeros<int>(8));
  return debugged_store_line;
}
