// What with_python.py calls, through ctypes.
#include <cupric/cupric.hpp>
#include <cupric/dlpack.hpp>
#include <string>

namespace cu = cupric;

namespace {

cu::array<float> held;

}  // namespace

extern "C" {

std::intptr_t current_stream() { return cu::dlpack_stream(); }
const void* address() { return cu::borrow_const(held).data(); }
double total() { return cu::sum<double>(held).item(); }
std::int64_t bytes_used() { return cu::memory_pool().statistics().bytes_used; }
void drop() { held = {}, cu::synchronize(); }

/// Takes many kernels, so that a consumer that fails to wait shows.
void count_up(int rows, int columns, int times) {
  held = cu::zeros({rows, columns});
  for (int step = 0; step < times; ++step) held += 1;
}

void transpose() { held = cu::permute_dims(held, {1, 0}); }
void add(float amount) { held += amount; }

void* give(std::intptr_t stream, bool versioned) {
  if (versioned) return cu::to_dlpack(held, {.stream = stream});
  return cu::to_dlpack<DLManagedTensor>(held, {.stream = stream});
}

/// The error, or null.
const char* take(void* tensor, bool versioned) {
  try {
    held = versioned ? cu::from_dlpack<float>(static_cast<DLManagedTensorVersioned*>(tensor))
                     : cu::from_dlpack<float>(static_cast<DLManagedTensor*>(tensor));
    return nullptr;
  } catch (const cu::error& refusal) {
    static std::string message;
    return (message = refusal.what()).c_str();
  }
}
}
