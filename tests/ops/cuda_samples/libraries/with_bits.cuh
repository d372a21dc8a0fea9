// A kernel that uses libcu++'s bit fields.
#pragma once

#include <cuda/bit>

template <class T>
__global__ void edit_fields(T word, T* out) {
  out[0] = cuda::bitfield_extract(word, 4, 8);
  out[1] = cuda::bitfield_insert(word, T{0x1ff}, 8, 4);
  out[2] = cuda::bit_reverse(word);
  out[3] = cuda::bitfield_extract(word, 0, 32);
  out[4] = cuda::bitfield_insert(word, word, 32, 0);
}
