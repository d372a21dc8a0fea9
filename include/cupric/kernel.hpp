// Kernels and functions written in C++. The host compiler builds them for the CPU, and NVRTC for the GPU.
#pragma once

#if defined(__CUDACC_RTC__)
#include "device/language/child_launch.cuh"
#include "device/language/gpu_language.cuh"
#include "device/language/textures.cuh"
#else
#ifndef __CUDACC__
#include "cupric/detail/cpu_language/aliasing_vectors.hpp"
#endif
#include "cupric/cupric.hpp"
#ifndef __CUDACC__
#include "cupric/detail/cpu_language/aliasing_probe.hpp"
#include "cupric/detail/cpu_language/atomics.hpp"
#include "cupric/detail/cpu_language/clusters.hpp"
#include "cupric/detail/cpu_language/intrinsics.hpp"
#include "cupric/detail/cpu_language/keywords.hpp"
#include "cupric/detail/cpu_language/math.hpp"
#include "cupric/detail/cpu_language/textures.hpp"
#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/detail/cpu_language/toolkit_halves.hpp"
// Its place matters, as it explains.
#include "cupric/detail/cpu_language/aliasing.hpp"
#include "cupric/detail/cpu_language/stride_loop.hpp"
#include "cupric/detail/cpu_language/thread_loop.hpp"
#endif
#include "cupric/kernel/adapt.hpp"
#include "cupric/kernel/algorithms.hpp"
#include "cupric/kernel/device_code.hpp"
#include "cupric/kernel/functions.hpp"
#include "cupric/kernel/inspect.hpp"
#include "cupric/kernel/launch.hpp"
#include "cupric/kernel/module.hpp"
#include "cupric/kernel/texture.hpp"
#include "cupric/kernel/variables.hpp"
#endif

#include "cupric/kernel/any_span.hpp"
#include "cupric/kernel/results.hpp"
#include "cupric/random/philox.hpp"

// Under nvcc the language is nvcc's own.
#if defined(__CUDACC_RTC__) || !defined(__CUDACC__)
#include "cupric/kernel/collectives.hpp"
#include "cupric/kernel/extra_atomics.hpp"
#include "cupric/kernel/vector_arithmetic.hpp"
#endif

// Their loops on the CPU need the language.
#ifndef __CUDACC_RTC__
#include "cupric/kernel/loops.hpp"
#endif

#ifndef __CUDACC__
#include "cupric/detail/cpu_language/dialect.hpp"
#endif
