// Calling NVIDIA's libraries through declarations of our own, so that building needs none of their headers.
//
// A library's header lists its functions, constants and statuses in macros, as cublas.hpp does, and
// tests/ops/routines/declarations.hpp checks those lists against the real headers.
#pragma once

#include <atomic>
#include <span>
#include <string>
#include <string_view>

#include "base/threads/exit_guard.hpp"
#include "cupric/detail/api.hpp"
#include "cupric/detail/dtype.hpp"
#include "libs/cuda.hpp"

namespace cupric::detail::libs {

struct named_status {
  int value;
  const char* name;
};

/// Set by the runtime. Empties the current GPU's memory pool, and returns whether that freed anything.
inline constinit std::atomic<bool (*)()> release_idle_memory = nullptr;

class library {
 public:
  /// `name` is one of `toolkit::library_kinds()`.
  constexpr library(const char* name, std::span<const named_status> statuses, int out_of_memory_status)
      : name_(name), statuses_(statuses), out_of_memory_status_(out_of_memory_status) {}

  /// Tries to load the library, for choosing a fallback. Only the first call takes time.
  bool available();
  /// Warns once that `call` is several times slower without the library, and says how to install it.
  void warn_of_slow_fallback(std::string_view call);

  /// These throw `toolkit_error`, with the command that installs the library, if it is missing.
  void* symbol_or_null(const char* function) const;
  void* symbol(const char* function) const;

  /// Whether the call ran out of memory and the pool has now released some, so that a retry may work.
  bool should_retry(int status) const;
  [[noreturn]] void fail(int status, const char* function) const;

 private:
  enum class presence : char { unknown, missing, loaded };

  const char* name_;
  std::span<const named_status> statuses_;
  int out_of_memory_status_;
  std::atomic<presence> presence_ = presence::unknown;
  std::atomic<bool> has_warned_ = false;
};

/// Loads a library of the toolkit in use, and gives its file. Exported for the tests.
CUPRIC_API std::string library_file(const char* name);

/// A function that returns a status. Its first call loads the library.
template <class... Parameters>
class function {
 public:
  using signature = int(Parameters...);

  constexpr function(const library& owner, const char* name) : owner_(owner), name_(name) {}

  /// Throws unless it succeeds.
  void operator()(Parameters... arguments) const { check(status(arguments...)); }

  int status(Parameters... arguments) const {
    const exit_guard calling;
    void* address = address_.load(std::memory_order_acquire);
    if (address == nullptr) address_.store(address = owner_.symbol(name_), std::memory_order_release);
    const int status = reinterpret_cast<signature*>(address)(arguments...);
    return status != 0 && owner_.should_retry(status) ? reinterpret_cast<signature*>(address)(arguments...)
                                                      : status;
  }

  void check(int status) const {
    if (status != 0) owner_.fail(status, name_);
  }

  /// For a function that older releases lack.
  bool exists() const { return address_.load() != nullptr || owner_.symbol_or_null(name_) != nullptr; }

 private:
  const library& owner_;
  const char* name_;
  mutable std::atomic<void*> address_ = nullptr;
};

// The rows of a library's lists. Its namespace names the library `api`. In a function's parameters an
// enumeration is an `int`, and a pointer to anything may be a `void*`.
#define CUPRIC_LIBRARY_FUNCTION(name, ...) inline constinit const function<__VA_ARGS__> name{api, #name};
#define CUPRIC_LIBRARY_CONSTANT(ours, theirs, value) inline constexpr int ours = value;
#define CUPRIC_LIBRARY_STATUS(theirs, value) {value, #theirs},

/// Defines `api`, the constants and the functions from the lists CUPRIC_`NAME`_STATUSES and so on.
#define CUPRIC_DEFINE_LIBRARY(name, NAME, out_of_memory_status)                                 \
  inline constexpr named_status statuses[] = {CUPRIC_##NAME##_STATUSES(CUPRIC_LIBRARY_STATUS)}; \
  inline constinit library api(name, statuses, out_of_memory_status);                           \
  CUPRIC_##NAME##_CONSTANTS(CUPRIC_LIBRARY_CONSTANT) CUPRIC_##NAME##_FUNCTIONS(CUPRIC_LIBRARY_FUNCTION)

/// The rows of a function that has a version for each of BLAS's four types.
#define CUPRIC_EACH_TYPE(X, prefix, name, ...) \
  X(prefix##S##name, __VA_ARGS__)              \
  X(prefix##D##name, __VA_ARGS__) X(prefix##C##name, __VA_ARGS__) X(prefix##Z##name, __VA_ARGS__)

template <class Function>
const Function& for_type(dtype type, const Function& s, const Function& d, const Function& c,
                         const Function& z) {
  return type == dtype::float32 ? s : type == dtype::float64 ? d : type == dtype::complex64 ? c : z;
}

/// `CUPRIC_FOR_TYPE(dtype::float32, cublas::cublas, trsmBatched)` is cublasStrsmBatched.
#define CUPRIC_FOR_TYPE(type, prefix, name) \
  for_type(type, prefix##S##name, prefix##D##name, prefix##C##name, prefix##Z##name)

#define CUPRIC_DATA_TYPES(X)   \
  X(float16, CUDA_R_16F, 2)    \
  X(bfloat16, CUDA_R_16BF, 14) \
  X(float32, CUDA_R_32F, 0)    \
  X(float64, CUDA_R_64F, 1)    \
  X(complex64, CUDA_C_32F, 4)  \
  X(complex128, CUDA_C_64F, 5)

/// The `cudaDataType` of a floating type.
constexpr int data_type(dtype type) {
  switch (type) {
#define CUPRIC_ROW(ours, theirs, value) \
  case dtype::ours: return value;
    CUPRIC_DATA_TYPES(CUPRIC_ROW)
#undef CUPRIC_ROW
    default: return -1;
  }
}

}  // namespace cupric::detail::libs
