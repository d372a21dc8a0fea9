__device__ inline int version_of(int) { return -1; }
