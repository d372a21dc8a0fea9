// Foreign memory, DLPack, raw calls and modules.
#include <dlpack/dlpack.h>

#include <cupric/dlpack.hpp>
#include <cupric/raw.hpp>

#include "api_checks.hpp"

#if __has_include(<cudaTypedefs.h>) && __has_include(<cublas_api.h>) && __has_include(<nvrtc.h>)
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>
#define HAS_CUDA_HEADERS
#endif

// Only declared, as by a header.
int ownFunction();
int cuFromTheFuture();
std::size_t cutensorGetVersion();

namespace cupric::test {
namespace {

TEST(FromPointer, SharesMemoryInAnyLayout) {
  const auto theirs = counting(12);
  const auto held = borrow(theirs);
  const auto columns = from_pointer(held.data() + 3, {2, 3}, {.strides = strides{-2, 4}});
  EXPECT_EQ(columns.device(), current_device());
  EXPECT_TRUE(holds(columns, {2, 3}, {3, 7, 11, 1, 5, 9}));
  columns *= 10;
  EXPECT_TRUE(holds(theirs(S(0, 4)), {0, 10, 2, 30}));
  const expr<float> read_only = from_pointer(static_cast<const float*>(held.data()), 2);
  EXPECT_TRUE(holds(read_only, {0, 10}));
  EXPECT_EQ(from_pointer(static_cast<float*>(nullptr), {0, 3}).shape(), shape(0, 3));
}

TEST(FromPointer, KeepsItsOwnerUntilTheLastUse) {
  auto numbers = std::make_shared<std::vector<int>>(3, 7);
  const std::weak_ptr watched = numbers;
  int* const first = numbers->data();
  std::optional doubled = from_pointer(first, 3, {.device = device::cpu(), .owner = std::move(numbers)}) * 2;
  EXPECT_FALSE(watched.expired());
  EXPECT_EQ(doubled->to_vector(), std::vector(3, 14));
  doubled.reset();
  EXPECT_TRUE(watched.expired());
}

TEST(FromPointer, DestroysItsOwnerOutsideTheLibrarysLock) {
  const auto theirs = zeros(3);
  bool destroyed = false;
  const auto needs_another_thread = [&](void*) {
    std::thread([&] { destroyed = empty(1).size() == 1; }).join();
  };
  from_pointer(borrow(theirs).data(), 3, {.owner = std::shared_ptr<void>(nullptr, needs_another_thread)}) +=
      1;
  synchronize();
  EXPECT_TRUE(destroyed);
}

TEST(FromPointer, RefusesWhatCannotBeRight) {
  const auto theirs = zeros(8);
  float* const first = borrow(theirs).data();
  EXPECT_REFUSED(error, from_pointer(static_cast<float*>(nullptr), 3), "null pointer", "(3,)");
  EXPECT_REFUSED(error, from_pointer(reinterpret_cast<double*>(first + 1), 2), "not aligned", "float64");
  EXPECT_REFUSED(shape_error, from_pointer(first, {2, 2}, {.strides = 1}), "(1,)", "(2, 2)");
  EXPECT_REFUSED(shape_error, from_pointer(first, 3, {.strides = INT64_MAX}), "reach past");
  EXPECT_REFUSED(shape_error, from_pointer(first, -1), "-1");
}

TEST(FromPointer, TellsHostMemoryFromTheGpus) {
  NEEDS_GPU();
  std::vector<float> host(4);
  const auto theirs = zeros(8), page_locked = pinned(4);
  EXPECT_REFUSED(error, from_pointer(host.data(), 4), "is a host pointer", "gpu:0", "from_host");
  EXPECT_REFUSED(error, from_pointer(borrow(page_locked).data(), 4), "is a host pointer");
  EXPECT_REFUSED(error, from_pointer(borrow(theirs).data(), 4, {.device = device::cpu()}), "memory of gpu:0");
  EXPECT_REFUSED(shape_error, from_pointer(borrow(theirs).data(), std::int64_t{1} << 42), "run out");
}

TEST(DLPack, ExportsTheArrayItselfAndKeepsItAlive) {
  const std::int64_t before = bytes_in_use();
  DLManagedTensor* exported = nullptr;
  {
    const auto a = counting<std::int16_t>({3, 4})(S(1, {}), newaxis, S({}, {}, 2));
    exported = to_dlpack<DLManagedTensor>(a);
    EXPECT_EQ(exported->dl_tensor.data, borrow(a).data());
  }
  const DLTensor& tensor = exported->dl_tensor;
  EXPECT_EQ(tensor.device.device_type, on_gpu() ? kDLCUDA : kDLCPU);
  EXPECT_EQ(std::tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes), std::tuple(kDLInt, 16, 1));
  EXPECT_EQ(shape(std::span(tensor.shape, tensor.ndim)), shape(2, 1, 2));
  EXPECT_EQ(std::pair(tensor.strides[0], tensor.strides[2]), (std::pair<std::int64_t, std::int64_t>(4, 2)));
  EXPECT_GT(bytes_in_use(), before);
  EXPECT_TRUE(holds(from_dlpack<std::int16_t>(exported), {2, 1, 2}, {4, 6, 8, 10}));
  EXPECT_EQ(bytes_in_use(), before);
  EXPECT_REFUSED(error, to_dlpack(empty(1), {.stream = -2}), "-2 is not a DLPack stream");
}

TEST(DLPack, ImportsAForeignTensorAndDeletesItOnce) {
  const auto theirs = counting(7);
  int deletions = 0;
  std::int64_t extents[] = {2, 3, 1, 1, 1, 1, 1, 1, 1};
  DLManagedTensor managed{
      {borrow(theirs).data(), {on_gpu() ? kDLCUDA : kDLCPU, 0}, 2, {kDLFloat, 32, 1}, extents, nullptr, 4},
      &deletions,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  const auto import_changed = [&](const std::function<void(DLTensor&)>& change) {
    DLManagedTensor changed = managed;
    change(changed.dl_tensor);
    return from_dlpack<float>(&changed);
  };
  EXPECT_REFUSED(error, from_dlpack<double>(&managed), "holds float32, not float64");
  EXPECT_REFUSED(error, import_changed([](DLTensor& t) { t.dtype = {10, 8, 1}; }), "float8_e4m3fn");
  EXPECT_REFUSED(error, import_changed([](DLTensor& t) { t.dtype.bits = 128; }), "float128");
  EXPECT_REFUSED(error, import_changed([](DLTensor& t) { t.dtype.lanes = 4; }), "float32 in 4 lanes");
  EXPECT_REFUSED(error, import_changed([](DLTensor& t) { t.device.device_type = kDLROCM; }),
                 "device type 10");
  EXPECT_REFUSED(shape_error, import_changed([](DLTensor& t) { t.ndim = 9; }), "9");
  EXPECT_REFUSED(error, import_changed([](DLTensor& t) { t.byte_offset = 1; }), "not aligned");
  EXPECT_REFUSED(error, from_dlpack<float>(static_cast<DLManagedTensor*>(nullptr)), "null");
  {
    const auto imported = from_dlpack<float>(&managed);
    EXPECT_TRUE(holds(imported, {2, 3}, {1, 2, 3, 4, 5, 6}));
    EXPECT_EQ(deletions, 0);
  }
  synchronize();
  EXPECT_EQ(deletions, 1);
}

TEST(DLPack, KeepsReadOnlyTensorsSo) {
  DLManagedTensorVersioned* repeated = to_dlpack(broadcast_to(counting(2), {2, 2}));
  EXPECT_REFUSED(error, from_dlpack<float>(repeated), "read-only", "from_dlpack<const T>");
  const expr<float> imported = from_dlpack<const float>(repeated);
  EXPECT_TRUE(holds(imported, {2, 2}, {0, 1, 0, 1}));
}

TEST(Raw, NamesWhatItCannotLoad) {
  EXPECT_REFUSED(error, CUPRIC_RAW(ownFunction), "no library for ownFunction", "cublas");
  enum foreignStatus_t { fine, broken };
  check(fine);
  EXPECT_REFUSED(driver_error, check(broken), "interop.cpp:", "status 1", "foreignStatus_t");
  try {
    EXPECT_GE(CUPRIC_RAW(cutensorGetVersion)(), 20000U);
  } catch (const toolkit_error& missing) {
    EXPECT_TRUE(mentions(missing.what(), {"cannot call cutensorGetVersion"}));
  }
}

#ifdef HAS_CUDA_HEADERS

TEST(Raw, CallsNvrtc) {
  NEEDS_NVRTC();
  int major = 0, minor = 0;
  check(CUPRIC_RAW(nvrtcVersion)(&major, &minor));
  EXPECT_GE(major, 12);
  EXPECT_REFUSED(driver_error, check(CUPRIC_RAW(nvrtcVersion)(nullptr, nullptr)),
                 "NVRTC_ERROR_INVALID_INPUT");
}

TEST(Raw, CallsTheDriverAndCublas) {
  NEEDS_GPU();
  int version = 0;
  check(CUPRIC_RAW(cuDriverGetVersion)(&version));
  EXPECT_GE(version, 12000);
  // Its unversioned namesake counts in 32 bits, and it needs a context on a new thread.
  std::size_t free = 0, total = 0;
  std::thread([&] { check(CUPRIC_RAW(cuMemGetInfo)(&free, &total)); }).join();
  EXPECT_EQ(total, static_cast<std::size_t>(current_device().memory().total_bytes));
  EXPECT_REFUSED(driver_error, check(CUPRIC_RAW(cuDeviceGet)(&version, 99)), "CUDA_ERROR_INVALID_DEVICE");
  EXPECT_REFUSED(driver_error, CUPRIC_RAW(cuFromTheFuture), "cuFromTheFuture", "lacks it");

  cublasHandle_t handle = nullptr;
  check(CUPRIC_RAW(cublasCreate)(&handle));
  check(CUPRIC_RAW(cublasGetVersion)(handle, &version));
  EXPECT_GE(version, 120000);
  const auto x = counting(3), y = ones(3);
  const graph swap = capture([&] {
    const auto first = borrow(x), second = borrow(y);
    check(CUPRIC_RAW(cublasSetStream)(handle, first.stream()));
    check(CUPRIC_RAW(cublasSswap)(handle, 3, first.data(), 1, second.data(), 1));
  });
  swap.launch();
  EXPECT_TRUE(holds(y, {0, 1, 2}));
  EXPECT_REFUSED(driver_error, check(CUPRIC_RAW(cublasSetStream)(nullptr, nullptr)),
                 "CUBLAS_STATUS_NOT_INITIALIZED");
  check(CUPRIC_RAW(cublasDestroy)(handle));
}

TEST(Raw, ACallThatSpoilsACaptureLeavesTheStreamUsable) {
  NEEDS_GPU();
  const auto a = zeros(3);
  EXPECT_REFUSED(driver_error,
                 capture([&] { a += 1, CUPRIC_RAW(cuStreamSynchronize)(current_stream().native()); }),
                 "spoiled the capture");
  capture([&] { a += 1; }).launch();
  EXPECT_TRUE(holds(a, {1, 1, 1}));
}

TEST(Raw, BorrowedStreamsAreOrderedBothWays) {
  NEEDS_GPU();
  const auto a = zeros<int>(1000);
  a += 1;
  CUstream theirs = nullptr;
  check(CUPRIC_RAW(cuStreamCreate)(&theirs, CU_STREAM_NON_BLOCKING));
  for (CUstream native : {theirs, CUstream()}) {
    gate held(current_stream());
    a.fill(5);
    {
      const auto lent = borrow(a(S(0, 500)), stream::borrow(native));
      EXPECT_EQ(lent.stream(), native);
      check(CUPRIC_RAW(cuMemsetD32Async)(reinterpret_cast<CUdeviceptr>(lent.data()), 8, 500, native));
    }
    a += 1;
    EXPECT_TRUE(held.open());
    EXPECT_TRUE(follows(a, 1000, [](auto at) { return at < 500 ? 9 : 6; }));
  }
  check(CUPRIC_RAW(cuStreamDestroy)(theirs));
  synchronize();
  EXPECT_REFUSED(error, stream::borrow(CU_STREAM_PER_THREAD), "per-thread");
}

#else

TEST(Raw, CallsLibrariesThroughTheirHeaders) { GTEST_SKIP() << "needs the CUDA headers"; }

#endif

constexpr std::string_view module_source = R"(
__constant__ float offsets[2] = {10, 20};
namespace mine {
template <class T> __global__ void shift(cupric::span<T> x) { x[threadIdx.x] += offsets[threadIdx.x % 2]; }
template __global__ void shift<float>(cupric::span<float>);
}
extern "C" __global__ void scale(int n, float k, const float* x, float* y) {
  if (threadIdx.x < n) y[threadIdx.x] = k * x[threadIdx.x];
})";

constexpr std::string_view module_ptx =
    "\xef\xbb\xbf.version 7.0\r\n.target sm_50\r\n.address_size 64\r\n"
    ".visible .entry seven(.param .u64 out) {\r\n .reg .b64 %a;\r\n ld.param.u64 %a, [out];\r\n"
    " st.u32 [%a], 7;\r\n ret;\r\n}\r\n";

TEST(Modules, LaunchKernelsFromSource) {
  NEEDS_GPU();
  const auto code = kernel_module::from_source(module_source);
  const auto scale = code.kernel<void(int, float, const float*, float*)>("scale");
  const auto shift = code.kernel<void(span<float>)>("mine::shift<float>");
  const auto x = counting(3), y = zeros(3);
  scale.launch(cover(3), x.size(), 2, x + 1, y);
  shift.launch({.threads = 3}, y);
  EXPECT_TRUE(holds(y, {12, 24, 16}));
  code.variable<float>("offsets") *= 10;
  capture([&] { shift.launch({.threads = 3}, y); }).launch();
  EXPECT_TRUE(holds(y, {112, 224, 116}));
  EXPECT_FAULT(shift.launch({.threads = 4}, y), "index 3");
  EXPECT_REFUSED(kernel_error, code.kernel<void()>("absent"), "no kernel absent",
                 "mine::shift<float>, scale");
  EXPECT_REFUSED(kernel_error, code.kernel<void(int, double)>("scale"), "(4, 4, 8, 8)", "(4, 8)");
  EXPECT_REFUSED(kernel_error, code.variable<int>("absent"), "no variable absent");
}

TEST(Modules, LaunchKernelsFromAPtxFile) {
  NEEDS_GPU();
  const scratch_folder folder;
  std::ofstream(folder.path() / "seven.ptx") << module_ptx;
  const auto out = zeros<int>(1);
  kernel_module::from_file(folder.path() / "seven.ptx").kernel<void(int*)>("seven").launch({}, out);
  EXPECT_EQ(out.item(), 7);
  EXPECT_REFUSED(compile_error, kernel_module::from_image(".version 7.0\n.target sm_50\nnonsense;"),
                 "rejected", "line 3");
}

TEST(Modules, SayWhatIsWrongWithThem) {
  EXPECT_REFUSED(compile_error, kernel_module::from_image(module_source), "not PTX", "from_source");
  EXPECT_REFUSED(compile_error, kernel_module::from_image("\177ELF\2"), "cut short at 5 bytes");
  EXPECT_REFUSED(error, kernel_module::from_file("absent.cubin"), "cannot read", "absent.cubin");
  const device_scope on(device::cpu());
  EXPECT_REFUSED(kernel_error, kernel_module::from_source(module_source).kernel<void()>("scale").launch({}),
                 "scale", "runs only on a GPU");
}

TEST(Modules, ShowTheCompilersMessage) {
  NEEDS_NVRTC();
  EXPECT_REFUSED(compile_error, kernel_module::from_source("\n__global__ void f() { undeclared(); }"),
                 "the source text(2)", "undeclared");
}

}  // namespace
}  // namespace cupric::test
