#include "exec/evaluate.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "cpu/backend.hpp"
#include "exec/capturing.hpp"
#include "exec/donation.hpp"
#include "exec/settle.hpp"
#include "exec/step_names.hpp"
#include "expr/graph/graph.hpp"
#include "expr/plan/plan.hpp"
#include "expr/plan/statement.hpp"
#include "gpu/backend.hpp"

namespace cupric::detail::exec {
namespace {

void allocate_results(const step& work) {
  for (const step_operand& operand : work.operands) {
    if (operand.is_store()) operand.data->allocate();
  }
}

bool writes_existing_array(const step& work) {
  return std::any_of(work.operands.begin(), work.operands.end(), [](const step_operand& operand) {
    return operand.is_store() && operand.data->data() != nullptr;
  });
}

void wait_for_copies(const step& work) {
  for (const step_operand& operand : work.operands) {
    if (operand.data && operand.data->kind() != memory_kind::ordinary)
      operand.data->will_use_on_host(operand.is_store(), work.bytes_reached(operand));
  }
}

void run_step(step& work, std::span<const step> follow = {}) {
  // A temporary goes back to the pool with the last step that names it.
  struct release_operands {
    step& work;
    ~release_operands() {
      for (step_operand& operand : work.operands) operand.data = nullptr;
    }
  } const afterwards{work};
  allocate_results(work);
  if (work.place.is_cpu()) {
    gpu::verify(work, follow);
    if (is_capturing()) return record_step(work);
    wait_for_copies(work);
  }
  const profiler::scope timed(activity::kernel, work.place, [&] { return describe_for_profile(work); });
  work.place.is_gpu() ? gpu::run(work, follow) : cpu::run(work);
  ++counters.steps_run;
}

/// If anything still holds the expression, it names the array from now on.
handle keep_result(node& value, std::shared_ptr<storage> data, bool outlives_plan) {
  handle array = graph::stored(std::move(data), value.type, value.extents, row_major(value.extents));
  if (outlives_plan) become_computed(value, *array);
  return array;
}

/// Expressions change only after every step has run, so a failure leaves them as they were.
void run(std::span<const goal> goals, device place, std::span<handle> fresh_arrays) {
  statement written(goals, place);
  if (step* known = written.recall()) {
    for (std::size_t index = 0; index < fresh_arrays.size(); ++index)
      donate_operand(*known, goals, written.result(index));
    run_step(*known);
    for (std::size_t index = 0; index < fresh_arrays.size(); ++index) {
      node& value = *goals[index].value;
      fresh_arrays[index] =
          keep_result(value, written.result(index), value.handle_count > 1 || value.user_count > 0);
    }
    return;
  }
  plan planned(goals, place);
  written.remember(planned);
  // A later step could fail, and the expressions must then be as they were.
  if (planned.steps.size() == 1) {
    for (plan::result& result : planned.results) donate_operand(planned.steps[0], goals, result.data);
  }
  // Running out of memory must not leave some destinations written and others not.
  const auto first_write = std::find_if(planned.steps.begin(), planned.steps.end(), writes_existing_array);
  for (auto next = planned.steps.begin(); next != planned.steps.end(); ++next) {
    if (next == first_write) std::for_each(next, planned.steps.end(), allocate_results);
    run_step(*next, {next + 1, planned.steps.end()});
  }
  for (plan::result& result : planned.results) {
    handle array = keep_result(*result.value, std::move(result.data), result.outlives_plan);
    if (result.goal_index >= 0) fresh_arrays[result.goal_index] = std::move(array);
  }
}

/// Whether nothing but this handle can reach the storage, and it is as fresh storage would be. What a
/// mask kept may have room to spare.
bool owns_whole_storage(const handle& value) {
  if (!value->is_computed() || value->handle_count != 1 || value->user_count != 0) return false;
  const node& array = value->input(0);
  return array.handle_count == 0 && array.user_count == 1 && array.data.use_count() == 1 &&
         array.data->is_plain() && array.layout == row_major(array.extents) &&
         array.data->bytes() <= 4 * static_cast<std::size_t>(array.size) * byte_size(array.type);
}

}  // namespace

void prepare_goals(std::span<handle> values) {
  for (handle& value : values) {
    if (value->is_leaf() || value->is_computed()) value = graph::convert(value, value->type, value->extents);
  }
  const std::uint64_t walk = begin_walk();
  for (handle& value : values) {
    if (std::exchange(value->last_walk, walk) == walk)
      value = graph::convert(value, value->type, value->extents);
  }
}

void compute(std::span<handle> values) {
  if (is_capturing()) compute_older_expressions(values);
  if (values.size() == 1) {
    handle& value = values[0];
    if (owns_whole_storage(value)) {
      value = share(value->input(0));
      return;
    }
    if (value->size > 0) {
      prepare_goals(values);
      run(std::array{goal{value.get()}}, *value->place, values);
      return;
    }
  }
  std::optional<device> place;
  for (const handle& value : values) place = graph::common_place(place, value->place);
  prepare_goals(values);
  std::vector<goal> goals;
  for (const handle& value : values) {
    if (value->size > 0) goals.push_back({value.get()});
  }
  std::vector<handle> arrays(goals.size());
  run(goals, *place, arrays);
  auto next = arrays.begin();
  for (handle& value : values) {
    handle array =
        value->size > 0 ? std::move(*next++) : graph::allocate(value->type, value->extents, *place);
    if (value->size == 0) become_computed(*value, *array);
    value = std::move(array);
  }
}

handle stored_value(handle value) {
  if (value->is == node_kind::stored) return value;
  if (is_capturing()) compute_older_expressions({&value, 1});
  if (value->is_computed()) return share(value->input(0));
  compute({&value, 1});
  return value;
}

handle contiguous_value(handle value) {
  value = stored_value(std::move(value));
  if (!is_row_major(value->extents, value->layout)) compute({&value, 1});
  return value;
}

void run_sink(const handle& sink) {
  if (is_capturing()) compute_older_expressions({&sink, 1});
  run(std::array{goal{sink.get()}}, *sink->place, {});
}

void write(std::span<const handle> destinations, std::span<handle> values) {
  if (is_capturing()) compute_older_expressions(values);
  std::array<std::byte, 256> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<goal> goals(&memory);
  goals.reserve(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    const node& destination = *destinations[index];
    if (destination.size == 0) continue;
    // A node of our own: whoever else holds the value then counts as a reader to settle, and we do not.
    values[index] = graph::convert(values[index], destination.type, destination.extents);
    goals.push_back({values[index].get(), &destination});
  }
  if (goals.empty()) return;
  for (const goal& wanted : goals) settle_readers(*wanted.destination, values);
  run(goals, *goals[0].destination->place, {});
}

}  // namespace cupric::detail::exec
