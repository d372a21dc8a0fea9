// cuRAND's Philox generator, of which each GPU has one.
#include <map>

#include "base/threads/process_state.hpp"
#include "cupric/random/philox.hpp"
#include "expr/graph/graph.hpp"
#include "gpu/routines/routines.hpp"
#include "libs/curand.hpp"

namespace cupric::detail::gpu {
namespace {

namespace curand = libs::curand;

struct curand_generator {
  void* native = nullptr;
  std::optional<std::uint64_t> restarts;
  /// Stands for the state that it keeps on the GPU, so that its calls on different streams take turns.
  handle state;
};

struct curand_generators {
  std::mutex in_use;
  std::map<int, curand_generator> by_gpu;
};

}  // namespace

bool supports(const primitives::random_fill& /*op*/, const routine_call& /*call*/) {
  return curand::api.available();
}

void run(const primitives::random_fill& op, routine_context& on) {
  const node& numbers = on.call().output(0);
  const device gpu = on.call().place;
  auto& generators = process_state<curand_generators>();
  const std::lock_guard lock(generators.in_use);
  curand_generator& generator = generators.by_gpu[gpu.index()];
  if (generator.native == nullptr) {
    generator.state = graph::allocate(dtype::uint8, 1, gpu);
    curand::curandCreateGenerator(&generator.native, curand::philox);
  }
  if (generator.restarts != op.restarts) {
    // Apart from the generator's own key, and from that of every other card.
    random::philox keys(op.seed, ~static_cast<std::uint64_t>(gpu.index()));
    curand::curandSetPseudoRandomGeneratorSeed(generator.native, keys.below(0));
    curand::curandSetGeneratorOffset(generator.native, 0);
    generator.restarts = op.restarts;
  }
  on.scratch(generator.state);
  curand::curandSetStream(generator.native, on.stream().native());
  const bool is_double = numbers.type == dtype::float64;
  if (is_integer(numbers.type)) {
    curand::curandGenerate(generator.native, on.output(0), numbers.size);
  } else if (op.is_uniform) {
    (is_double ? curand::curandGenerateUniformDouble : curand::curandGenerateUniform)(
        generator.native, on.output(0), numbers.size);
  } else if (is_double) {
    curand::curandGenerateNormalDouble(generator.native, on.output(0), numbers.size, 0, 1);
  } else {
    curand::curandGenerateNormal(generator.native, on.output(0), numbers.size, 0, 1);
  }
  // Again before the next caller's turn, to cover what was just queued.
  on.scratch(generator.state);
}

}  // namespace cupric::detail::gpu
