// Always built with debug information: clang writes none for a variable that a program only declares.
#include "cpu/emulator/device_thread.hpp"

__thread cupric::detail::cpu::xyz threadIdx, blockIdx, blockDim, gridDim;
__thread unsigned cupric_row_end;
__thread cupric::detail::cpu::stride_state cupric_stride;
char cupric_heap[1];
