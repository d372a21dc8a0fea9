// Times products and solvers against direct calls of cuBLAS and cuSOLVER, turn by turn on one stream.
//
// usage: cupric_vendor_bench [part of a row's name]
// With CUPRIC_TOOLKIT naming a folder that holds only NVRTC, the products run on cupric's own kernel.
#include <cstdio>

#ifndef CUPRIC_HAS_VENDOR_LIBRARIES
int main() {
  return std::puts("This benchmark needs the CUDA toolkit's headers and libraries when it is built."), 1;
}
#else
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <chrono>
#include <cupric/cupric.hpp>
#include <cupric/linalg.hpp>
#include <cupric/profile.hpp>
#include <functional>

namespace cu = cupric;
namespace la = cupric::linalg;

namespace {

using action = std::function<void()>;

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what + " failed");
}
#define DIRECT(call) require((call) == 0, #call)

/// Between -1 and 1, in no simple order.
template <class T>
cu::array<T> scattered(const cu::shape& shape, unsigned seed) {
  const auto mixed =
      (cu::arange<std::uint32_t>(cu::empty<char>(shape).size()) + seed * 0x3c6ef372U) * 0x9e3779b9U;
  const auto more = (mixed ^ (mixed >> 15U)) * 0x846ca68bU;
  return cu::reshape(cu::astype<T>(cu::astype<double>((more ^ (more >> 16U)) * 0x7feb352dU) * 0x1p-31 - 1),
                     shape);
}

template <class T>
T* pointer(const cu::array<T>& x) {
  return cu::borrow(x).data();
}

template <class T>
constexpr cudaDataType type_of = std::is_same_v<T, float>    ? CUDA_R_32F
                                 : std::is_same_v<T, double> ? CUDA_R_64F
                                                             : CUDA_R_16BF;

double seconds_a_call(const action& call, int calls) {
  cu::synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  cu::synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

class benchmark {
 public:
  explicit benchmark(std::string filter) : filter_(std::move(filter)) {
    DIRECT(cublasCreate(&blas_));
    DIRECT(cublasSetStream(blas_, stream_));
    DIRECT(cublasSetWorkspace(blas_, pointer(workspace_), workspace_.size()));
    DIRECT(cusolverDnCreate(&solver_));
    DIRECT(cusolverDnSetStream(solver_, stream_));
  }

  void run() const {
    std::printf("Median microseconds a call on %s\n%-28s %10s %10s %6s  route\n",
                cu::current_device().name().c_str(), "", "cupric", "direct", "ratio");
    time_product<float>("matmul float 8192", 1, 8192);
    time_product<double>("matmul double 8192", 1, 8192);
    time_product<cu::bfloat16>("matmul bfloat16 8192", 1, 8192);
    time_product<float>("matmul TF32 8192", 1, 8192, true);
    time_product<float>("matmul float 1024", 1, 1024);
    time_product<float>("matmul float 64", 1, 64);
    time_product<float>("matmul float 256 of 256", 256, 256);
    time_product<float>("matmul float 1000000 of 3", 1'000'000, 3);
    time_thin_product("thin 4096 x 1024 x 10", 4096, 1024, 10);
    time_thin_product("thin 65536 x 4096 x 3", 65536, 4096, 3);
    time_thin_product("thin 64 x 4000000 x 8", 64, 4'000'000, 8);
    time_thin_product("shallow 4096 x 10 x 1024", 4096, 10, 1024);
    time_thin_product("shallow 4000000 x 3 x 64", 4'000'000, 3, 64);
    time_thin_product("shallow 16384 x 16 x 16384", 16384, 16, 16384);
    time_solve<float>("solve float 8192", 8192);
    time_solve<double>("solve double 8192", 8192);
    time_solve<double>("solve double 2048", 2048);
  }

 private:
  bool skips(const std::string& name) const { return name.find(filter_) == std::string::npos; }

  static void compare(const char* name, const action& ours, const action& direct) {
    ours();
    direct();
    const double slower = std::max(seconds_a_call(ours, 1), seconds_a_call(direct, 1));
    const int calls = std::clamp(static_cast<int>(0.03 / slower), 1, 300);
    const int rounds = calls > 100 ? 41 : 11;
    std::vector<double> times[2];
    // Going first and second in turn cancels the drift of a card that is heating.
    for (int turn = 0; turn < 2 * rounds; ++turn) {
      const int who = (turn + 1) / 2 % 2;
      times[who].push_back(seconds_a_call(who == 0 ? ours : direct, calls) * 1e6);
    }
    for (auto& each : times) std::sort(each.begin(), each.end());
    const double our_time = times[0][rounds / 2], direct_time = times[1][rounds / 2];
    const cu::profile_report report = cu::profile(ours);
    const auto route =
        std::find_if(report.rows().begin(), report.rows().end(), [](const cu::profile_row& row) {
          return row.kind == cu::activity::library || row.kind == cu::activity::kernel;
        });
    std::printf("%-28s %10.2f %10.2f %6.3f  %s\n", name, our_time, direct_time, our_time / direct_time,
                route == report.rows().end() ? "" : route->name.c_str());
    std::fflush(stdout);
  }

  template <class T>
  void time_product(const char* name, int count, int n, bool tf32 = false) const {
    if (skips(name)) return;
    const cu::shape shape = count == 1 ? cu::shape(n, n) : cu::shape(count, n, n);
    const cu::array<T> a = scattered<T>(shape, 1), b = scattered<T>(shape, 2), theirs = cu::empty<T>(shape);
    const T *left = pointer(a), *right = pointer(b);
    T* out = pointer(theirs);
    constexpr bool wide = std::is_same_v<T, double>;
    const std::conditional_t<wide, double, float> one = 1, zero = 0;
    const cublasComputeType_t sums = wide   ? CUBLAS_COMPUTE_64F
                                     : tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                            : CUBLAS_COMPUTE_32F;
    cu::array<T> ours;
    compare(
        name, [&] { ours = cu::matmul(a, b, {.tf32 = tf32}); },
        [&] {
          const cudaDataType type = type_of<T>;
          DIRECT(count == 1
                     ? cublasGemmEx(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, right, type, n, left,
                                    type, n, &zero, out, type, n, sums, CUBLAS_GEMM_DEFAULT)
                     : cublasGemmStridedBatchedEx(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, right, type,
                                                  n, n * n, left, type, n, n * n, &zero, out, type, n, n * n,
                                                  count, sums, CUBLAS_GEMM_DEFAULT));
        });
    require(cu::allclose(ours, theirs, {.rtol = 1e-2, .atol = tf32 || sizeof(T) == 2 ? 0.1 : 2e-3}), name);
  }

  /// With the large factor as it is stored, and transposed.
  void time_thin_product(const std::string& name, int rows, int depth, int columns) const {
    if (skips(name)) return;
    const cu::array<float> stored = scattered<float>(rows * depth, 1),
                           b = scattered<float>({depth, columns}, 2), theirs = cu::empty({rows, columns});
    const float *left = pointer(stored), *right = pointer(b), one = 1, zero = 0;
    float* out = pointer(theirs);
    for (const bool turned : {false, true}) {
      const cu::array<float> a =
          turned ? cu::transpose(cu::reshape(stored, {depth, rows})) : cu::reshape(stored, {rows, depth});
      cu::array<float> ours;
      compare(
          (name + (turned ? ", T" : "")).c_str(), [&] { ours = cu::matmul(a, b); },
          [&] {
            DIRECT(cublasGemmEx(blas_, CUBLAS_OP_N, turned ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows, depth,
                                &one, right, CUDA_R_32F, columns, left, CUDA_R_32F, turned ? rows : depth,
                                &zero, out, CUDA_R_32F, columns, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
          });
      require(cu::allclose(ours, theirs, {.rtol = 1e-3, .atol = 1e-4 * std::sqrt(depth)}), name);
    }
  }

  /// The direct call also keeps its inputs, and reads the status.
  template <class T>
  void time_solve(const char* name, int n) const {
    if (skips(name)) return;
    const cu::array<T> a = scattered<T>({n, n}, 1), b = scattered<T>(n, 2),
                       by_columns = cu::copy(cu::transpose(a));
    const cu::array<T> factors = cu::empty<T>({n, n}), theirs = cu::empty<T>(n);
    const auto pivots = cu::empty<std::int64_t>(n);
    const auto status = cu::empty<int>(2);
    const cudaDataType type = type_of<T>;
    std::size_t on_device = 0, on_host = 0;
    DIRECT(cusolverDnXgetrf_bufferSize(solver_, nullptr, n, n, type, pointer(factors), n, type, &on_device,
                                       &on_host));
    const auto room = cu::empty<char>(on_device);
    std::vector<char> host_room(on_host);
    cu::array<T> ours;
    compare(
        name, [&] { ours = la::solve(a, b); },
        [&] {
          factors.assign(by_columns);
          theirs.assign(b);
          DIRECT(cusolverDnXgetrf(solver_, nullptr, n, n, type, pointer(factors), n, pointer(pivots), type,
                                  pointer(room), on_device, host_room.data(), on_host, pointer(status)));
          DIRECT(cusolverDnXgetrs(solver_, nullptr, CUBLAS_OP_N, n, 1, type, pointer(factors), n,
                                  pointer(pivots), type, pointer(theirs), n, pointer(status) + 1));
          DIRECT(status(0).item());
        });
    require(cu::allclose(ours, theirs), name);
  }

  std::string filter_;
  cu::array<char> workspace_ = cu::empty<char>(32 << 20);
  cudaStream_t stream_ = cu::borrow(workspace_).stream();
  cublasHandle_t blas_ = nullptr;
  cusolverDnHandle_t solver_ = nullptr;
};

}  // namespace

int main(int count, char** arguments) try {
  require(cu::current_device().is_gpu(), "finding a GPU");
  benchmark(count > 1 ? arguments[1] : "").run();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
#endif
