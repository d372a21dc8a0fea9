__device__ inline int version_of(double) { return ORDER_SETTING; }
