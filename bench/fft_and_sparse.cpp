// Times 3-D FFTs and a sparse matrix-vector product against direct calls of cuFFT and cuSPARSE, turn by turn
// in one process, and then conjugate gradients. Every answer is checked. The direct calls reuse their plans,
// workspace and results. On the CPU only cupric runs.
//
// usage: cupric_fft_sparse_bench [--small]
#include <cufftXt.h>
#include <cusparse.h>

#include <algorithm>
#include <cstdio>
#include <cupric/cupric.hpp>
#include <cupric/fft.hpp>
#include <cupric/handles.hpp>
#include <cupric/raw.hpp>
#include <cupric/sparse.hpp>

namespace cu = cupric;

namespace {

using floats = cu::array<float>;
using complexes = cu::array<std::complex<float>>;
using matrix = cu::sparse::csr_array<float>;
using contenders = std::vector<std::pair<const char*, std::function<void()>>>;

bool on_gpu() { return cu::current_device().is_gpu(); }

void require(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error(what + " failed");
}

#define DIRECT(function, ...) cu::check(CUPRIC_RAW(function)(__VA_ARGS__))

/// Prints each one's median time, and its ratio to the first's.
void race(const std::string& group, const contenders& all, int calls) {
  constexpr int rounds = 7;
  std::vector<std::array<double, rounds>> seconds(all.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].second();
      const auto batch = [&] {
        for (int call = 0; call < calls; ++call) all[i].second();
      };
      seconds[i][round] = cu::elapsed(batch).count() / calls;
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::sort(seconds[i].begin(), seconds[i].end());
    const double median = seconds[i][rounds / 2];
    std::printf("%-16s%-32s%12.1f%9.3f\n", group.c_str(), all[i].first, median * 1e6,
                median / seconds[0][rounds / 2]);
  }
  std::fflush(stdout);
}

template <class A, class B>
bool agree(const A& a, const B& b) {
  return cu::max(abs(a - b)).item() <= 1e-4F * cu::max(abs(b)).item();
}

floats noise(int side) { return cu::random::generator(1).normal<float>({side, side, side}); }

template <class In, class Out>
void time_transform(const char* name, cufftType type, const cu::array<In>& x,
                    cu::array<Out> (*ours)(const cu::array<In>&), int calls) {
  const int side = x.shape()[0];
  const cu::array<Out> y = cu::empty_like(ours(x));
  contenders all{{"cupric", [&] { ours(x); }}};
  if (!on_gpu()) return race(name, all, calls);
  const cu::fft::cufft_handle plan;
  std::size_t bytes = 0;
  DIRECT(cufftMakePlan3d, plan.native(), side, side, side, type, &bytes);
  auto* from = const_cast<In*>(cu::borrow_const(x).data());
  Out* to = cu::borrow(y).data();
  all.insert(all.begin(), {"cuFFT", [&] { DIRECT(cufftXtExec, plan.native(), from, to, CUFFT_FORWARD); }});
  race(name + (' ' + std::to_string(side) + "^3"), all, calls);
  require(agree(ours(x), y), name);
}

void time_transforms(int side, int calls) {
  const floats x = noise(side);
  const complexes z = x * std::complex(1.0F, 2.0F);
  require(agree(cu::fft::ifftn(cu::fft::fftn(z)), z) && agree(cu::fft::irfftn(cu::fft::rfftn(x)), x),
          "a round trip");
  time_transform(
      "fftn", CUFFT_C2C, z, +[](const complexes& given) { return cu::fft::fftn(given); }, calls);
  time_transform(
      "rfftn", CUFFT_R2C, x, +[](const floats& given) { return cu::fft::rfftn(given); }, calls);
}

matrix laplacian(int side) {
  using cu::sparse::eye_array;
  const matrix line = 2 * eye_array(side) - eye_array(side, {.k = 1}) - eye_array(side, {.k = -1});
  const matrix plane = kron(line, eye_array(side)) + kron(eye_array(side), line);
  return kron(plane, eye_array(side)) + kron(eye_array(side * side), line);
}

cu::expr<float> stencil(const floats& u) {
  const auto p = cu::pad(u, 1);
  const cu::slice in(1, -1), before({}, -2), after(2, {});
  return 6 * u - p(before, in, in) - p(after, in, in) - p(in, before, in) - p(in, after, in) -
         p(in, in, before) - p(in, in, after);
}

/// The fastest way to call cuSPARSE: everything is made once, and the matrix is preprocessed.
class direct_product {
 public:
  direct_product(const matrix& a, const floats& x, const floats& y) {
    DIRECT(cusparseCreateCsr, &a_, y.size(), x.size(), a.nnz(), cu::borrow(a.indptr()).data(),
           cu::borrow(a.indices()).data(), cu::borrow(a.data()).data(), CUSPARSE_INDEX_32I,
           CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    DIRECT(cusparseCreateDnVec, &x_, x.size(), cu::borrow(x).data(), CUDA_R_32F);
    DIRECT(cusparseCreateDnVec, &y_, y.size(), cu::borrow(y).data(), CUDA_R_32F);
    std::size_t bytes = 0;
    call(CUPRIC_RAW(cusparseSpMV_bufferSize), &bytes);
    workspace_ = cu::empty<std::uint8_t>(bytes);
    room_ = cu::borrow(workspace_).data();
#if CUSPARSE_VERSION >= 12300
    call(CUPRIC_RAW(cusparseSpMV_preprocess), room_);
#endif
  }

  void operator()() const { call(CUPRIC_RAW(cusparseSpMV), room_); }

 private:
  void call(const auto& stage, auto last) const {
    const float one = 1, zero = 0;
    cu::check(stage(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a_, x_, &zero, y_, CUDA_R_32F,
                    CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  cusparseHandle_t handle_ = cu::cusparse_handle();
  cusparseSpMatDescr_t a_ = nullptr;
  cusparseDnVecDescr_t x_ = nullptr, y_ = nullptr;
  cu::array<std::uint8_t> workspace_;
  void* room_ = nullptr;
};

void time_sparse(int side, int calls) {
  const std::string size = ' ' + std::to_string(side) + "^3";
  const matrix a = laplacian(side);
  const floats grid = noise(side), x = cu::reshape(grid, -1), y = cu::empty_like(x);
  require(agree(matmul(a, x), cu::reshape(stencil(grid), -1)), "matmul");
  contenders all{{"cupric", [&] { static_cast<void>(matmul(a, x)); }}};
  if (on_gpu()) all.insert(all.begin(), {"cuSPARSE", direct_product(a, x, y)});
  race("matmul" + size, all, calls);
  require(!on_gpu() || agree(matmul(a, x), y), "cusparseSpMV");

  const auto solve = [&](const char* name, const cu::sparse::linear_operator<float>& by, const floats& b) {
    cu::sparse::cg_result<float> found = cg(by, b, {.rtol = 1e-4});
    const double seconds = cu::elapsed([&] { found = cg(by, b, {.rtol = 1e-4}); }).count();
    require(found.residual < 1e-3 * std::sqrt(cu::sum(b * b).item()), name);
    std::printf("%-16s%-32s%12.1f an iteration, for %d\n", ("cg" + size).c_str(), name,
                seconds * 1e6 / found.iterations, static_cast<int>(found.iterations));
  };
  solve("CSR", a, x);
  solve("a fused stencil", stencil, grid);
}

}  // namespace

int main(int argc, char** argv) {
  const bool small = argc > 1 && std::string_view(argv[1]) == "--small";
  std::printf("Microseconds a call on %s, in the median round; each ratio is to the first of its group.\n",
              cu::current_device().name().c_str());
  if (small) {
    time_transforms(12, 1);
    time_sparse(8, 1);
    return 0;
  }
  const int calls = on_gpu() ? 20 : 1;
  time_transforms(256, calls);
  if (on_gpu()) time_transforms(512, calls);
  time_sparse(on_gpu() ? 256 : 128, calls);
}
