extern "C" __global__ void add_index(int* values) { values[threadIdx.x] += threadIdx.x; }
