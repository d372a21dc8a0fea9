// The C interface to asynchronous copies and to barriers in shared memory. Copies end at once.
#pragma once

#include "cupric/detail/cpu_library/barrier.hpp"
#include "cupric/kernel.hpp"

using __mbarrier_t = std::uint64_t;
using __mbarrier_token_t = std::uint64_t;

namespace cupric::detail::cpu {

inline cuda::barrier<cuda::thread_scope_block>* as_barrier(__mbarrier_t* word) {
  return std::launder(reinterpret_cast<cuda::barrier<cuda::thread_scope_block>*>(word));
}

}  // namespace cupric::detail::cpu

/// The last `zeros` of the bytes are cleared, not copied.
inline void __pipeline_memcpy_async(void* to, const void* from, std::size_t bytes, std::size_t zeros = 0) {
  cupric::detail::cpu::require((bytes == 4 || bytes == 8 || bytes == 16) && zeros <= bytes,
                               "__pipeline_memcpy_async copies 4, 8 or 16 bytes");
  if (zeros < bytes) std::memcpy(to, from, bytes - zeros);
  std::memset(static_cast<char*>(to) + (bytes - zeros), 0, zeros);
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(std::size_t) {}
inline void __pipeline_arrive_on(__mbarrier_t*) {}

inline std::uint32_t __mbarrier_maximum_count() { return cuda::barrier<cuda::thread_scope_block>::max(); }
inline void __mbarrier_init(__mbarrier_t* word, std::uint32_t expected) {
  init(reinterpret_cast<cuda::barrier<cuda::thread_scope_block>*>(word), expected);
}
inline void __mbarrier_inval(__mbarrier_t*) {}
inline __mbarrier_token_t __mbarrier_arrive(__mbarrier_t* word) {
  return cupric::detail::cpu::as_barrier(word)->arrive();
}
inline __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t* word) {
  return cupric::detail::cpu::as_barrier(word)->arrive_and_drop();
}
inline bool __mbarrier_test_wait_parity(__mbarrier_t* word, bool parity) {
  return cupric::detail::cpu::as_barrier(word)->try_wait_parity_for(parity, 0);
}
inline bool __mbarrier_test_wait(__mbarrier_t* word, __mbarrier_token_t token) {
  return __mbarrier_test_wait_parity(word, token != 0);
}
inline bool __mbarrier_try_wait_parity(__mbarrier_t* word, bool parity, std::uint32_t /*nanoseconds*/) {
  return __mbarrier_test_wait_parity(word, parity);
}
inline bool __mbarrier_try_wait(__mbarrier_t* word, __mbarrier_token_t token, std::uint32_t /*nanoseconds*/) {
  return __mbarrier_test_wait(word, token);
}
