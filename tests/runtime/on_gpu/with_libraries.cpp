// Libraries that cupric does not wrap, through CUPRIC_RAW with nothing linked.
#include <cuda_runtime.h>
#include <cudnn.h>
#include <nccl.h>

#include <cupric/cupric.hpp>
#include <cupric/raw.hpp>

#include "verdict.hpp"

namespace cu = cupric;

// As in nvml.h, which many toolkits leave out.
enum nvmlReturn_enum : int {};
nvmlReturn_enum nvmlDeviceGetHandleByUUID(const char*, void**);
nvmlReturn_enum nvmlDeviceGetName(void*, char*, unsigned);

int main(int argc, char**) {
  const auto x = cu::from_host(std::vector{-1.0F, 2.0F, -3.0F});
  if (argc > 1) {
    const cu::profile_range range("my range");
    x.assign(x * 2 + 1);
    cu::synchronize();
    return 0;
  }

  void* card = nullptr;
  char name[96] = {};
  cu::check(CUPRIC_RAW(nvmlDeviceGetHandleByUUID)(cu::current_device().uuid().c_str(), &card));
  cu::check(CUPRIC_RAW(nvmlDeviceGetName)(card, name, sizeof name));
  expect(name == cu::current_device().name(), "NVML knows the card by its UUID");

  void* memory = nullptr;
  cu::check(CUPRIC_RAW(cudaMalloc, cudaError_t(void**, std::size_t))(&memory, 12));
  const auto y = cu::from_pointer(static_cast<float*>(memory), 3);

  cudnnHandle_t dnn = nullptr;
  cudnnTensorDescriptor_t tensor = nullptr;
  cu::check(CUPRIC_RAW(cudnnCreate)(&dnn));
  cu::check(CUPRIC_RAW(cudnnCreateTensorDescriptor)(&tensor));
  cu::check(CUPRIC_RAW(cudnnSetTensor4dDescriptor)(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 3, 1, 1));
  {
    const float factor = 10;
    const auto held = cu::borrow(x);
    cu::check(CUPRIC_RAW(cudnnSetStream)(dnn, held.stream()));
    cu::check(CUPRIC_RAW(cudnnScaleTensor)(dnn, tensor, held.data(), &factor));
  }
  expect(x(1).item() == 20, "cuDNN scales an array");

  ncclComm_t alone = nullptr;
  cu::check(CUPRIC_RAW(ncclCommInitAll)(&alone, 1, nullptr));
  {
    const auto in = cu::borrow_const(x);
    const auto out = cu::borrow(y);
    cu::check(CUPRIC_RAW(ncclAllReduce)(in.data(), out.data(), 3, ncclFloat, ncclSum, alone, out.stream()));
  }
  expect(y(2).item() == -30, "NCCL reduces into memory from the CUDA runtime");
  cu::check(CUPRIC_RAW(ncclCommDestroy)(alone));
}
