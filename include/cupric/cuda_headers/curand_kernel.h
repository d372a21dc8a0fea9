// cuRAND's own header, which has host versions of its functions, made to give a GPU's numbers on the CPU.
#pragma GCC system_header
#ifdef __CUDACC__
#include_next <curand_kernel.h>
#elif !__has_include_next(<curand_kernel.h>) && !__has_include("/usr/local/cuda/include/curand_kernel.h")
#error "curand_kernel.h comes with cuRAND, which is not installed or not on the include path; add the CUDA toolkit's include folder after cupric's, or use cupric::random::philox"
#elif !defined(CURAND_KERNEL_H_)
#include <cuda_runtime.h>
#include <memory.h>

#include <nv/target>

#include "cupric/kernel.hpp"

#if !__has_include(<crt/host_defines.h>)
// What cuRAND's headers take from the runtime's.
#define __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_END
typedef struct CUstream_st* cudaStream_t;
typedef enum libraryPropertyType_t { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;
#endif

// Without this, quasirandom normal numbers are 0 on a host.
#define HOST_HAVE_ERFCINVF

// Where there is a host version, it is taken, since the device's has PTX. Code that is only for a device is kept
// unless it names a card, because the Mersenne Twister's barriers are among it.
#pragma push_macro("NV_IF_TARGET")
#pragma push_macro("NV_IF_ELSE_TARGET")
#pragma push_macro("_NV_BLOCK_EXPAND")
#undef NV_IF_TARGET
#undef NV_IF_ELSE_TARGET
#undef _NV_BLOCK_EXPAND
#define _NV_BLOCK_EXPAND(...) {__VA_ARGS__}
#define NV_IF_TARGET(target, ...) CUPRIC_ONLY_IF_##target(__VA_ARGS__)
#define CUPRIC_ONLY_IF_NV_IS_DEVICE(...) {__VA_ARGS__}
#define CUPRIC_ONLY_IF_NV_PROVIDES_SM_61(...)
#define NV_IF_ELSE_TARGET(target, first, second) CUPRIC_HOST_OF_##target((first), (second))
#define CUPRIC_HOST_OF_NV_IS_HOST(host, device) _NV_BLOCK_EXPAND host
#define CUPRIC_HOST_OF_NV_IS_DEVICE(device, host) _NV_BLOCK_EXPAND host
#define CUPRIC_HOST_OF_NV_PROVIDES_SM_35(device, host) _NV_BLOCK_EXPAND host

// For a host it declares the thread indices as constants, which ours are not.
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ 900

#if __has_include_next(<curand_kernel.h>)
#include_next <curand_kernel.h>
#else
#include "/usr/local/cuda/include/curand_kernel.h"
#endif

#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("_NV_BLOCK_EXPAND")
#pragma pop_macro("NV_IF_ELSE_TARGET")
#pragma pop_macro("NV_IF_TARGET")
#endif
