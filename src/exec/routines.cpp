#include "exec/routines.hpp"

#include <algorithm>

#include "exec/backends.hpp"
#include "exec/settle.hpp"
#include "expr/graph/graph.hpp"
#include "runtime/stream/pending_fills.hpp"

namespace cupric::detail::exec {

handle routine(const primitive& op, std::vector<handle> inputs, dtype type, const shape& extents) {
  return graph::routine(std::make_shared<const primitive>(op), inputs, type, extents);
}

void run_routine(const primitive& op, std::span<const handle> inputs, std::span<handle> outputs) {
  fill_pending_results();
  const device place = *(inputs.empty() ? outputs[0] : inputs[0])->place;
  for (const handle& input : inputs) graph::common_place(place, input->place);
  for (const handle& output : outputs) output.get() ? settle_readers(*output) : refuse_in_capture(op.name());
  routine_call call{op, place, inputs, outputs};
  backend_for(place).run(call);
  for (const handle& output : outputs) {
    if (output.get()) output->data()->made_by = op.name();
  }
}

void run_routine(const primitive& op, std::initializer_list<handle> inputs,
                 std::initializer_list<handle> outputs) {
  std::array<handle, 5> own;
  run_routine(op, inputs, {own.begin(), std::ranges::copy(outputs, own.begin()).out});
}

bool supports(const primitive& op, device place, std::initializer_list<handle> inputs) {
  return backend_for(place).supports({op, place, inputs, {}});
}

handle try_routine(const primitive& op, std::initializer_list<handle> inputs, dtype type,
                   const shape& extents) {
  const device place = *(*inputs.begin())->place;
  if (!supports(op, place, inputs)) return {};
  handle result = graph::allocate(type, extents, place);
  run_routine(op, inputs, std::span(&result, 1));
  return result;
}

}  // namespace cupric::detail::exec
