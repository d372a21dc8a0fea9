#include "exec/capturing.hpp"

#include <cstring>
#include <list>
#include <unordered_set>

#include "cpu/backend.hpp"
#include "cpu/emulator/grid.hpp"
#include "exec/evaluate.hpp"
#include "exec/settle.hpp"
#include "jit/user_code/external_module.hpp"
#include "runtime/stream/captured_work.hpp"

namespace cupric::detail::exec {
namespace {

/// Copies of scalars and arguments, each aligned for any type.
class saved_values {
 public:
  std::byte* save(const void* value, std::size_t bytes) {
    auto& room = rooms_.emplace_back(bytes / sizeof(line) + 1);
    return static_cast<std::byte*>(std::memcpy(room.data(), value, bytes));
  }

 private:
  struct alignas(128) line {
    std::array<std::byte, 128> bytes;
  };
  std::list<std::vector<line>> rooms_;
};

}  // namespace

void compute_older_expressions(std::span<const handle> values) {
  std::vector<handle> older;
  std::unordered_set<const node*> seen;
  std::vector<node*> pending;
  for (const handle& value : values) pending.push_back(value.get());
  while (!pending.empty()) {
    node& value = *pending.back();
    pending.pop_back();
    if (value.is_leaf() || !value.place || !seen.insert(&value).second) continue;
    // Another graph's result is read anew at each launch, as an array is.
    if (value.in_graph != graph_result::no) continue;
    if (value.capture != active_capture_number) {
      older.push_back(share(value));
      continue;
    }
    for (const edge& input : value.inputs()) pending.push_back(input.source);
  }
  const std::uint32_t number = active_capture_number;
  const capture_pause really;
  for (const handle& value : older) {
    handle array = value;
    compute({&array, 1});
    become_computed(*value, *array);
    value->capture = number;
  }
}

void record_step(const step& work) {
  struct saved_step {
    step work;
    saved_values constants = {};
  };
  active_capture->check_place(work.place);
  const auto saved = std::make_shared<saved_step>(saved_step{{work.place, std::pmr::new_delete_resource()}});
  saved->work = work;
  for (const instruction& value : work.code) {
    if (value.opcode == opcode::constant)
      saved->work.constants[value.which] =
          saved->constants.save(work.constants[value.which], byte_size(value.type));
  }
  // The graph keeps the memory. Keeping the storage too would stop it reusing its temporaries.
  std::map<const storage*, std::shared_ptr<storage>> stand_ins;
  for (step_operand& operand : saved->work.operands) {
    if (!operand.data) continue;
    operand.data->note_for_graph(operand.is_store());
    std::shared_ptr<storage>& stand_in = stand_ins[operand.data.get()];
    if (!stand_in)
      stand_in = std::make_shared<storage>(work.place, operand.data->bytes(), operand.data->data());
    operand.data = stand_in;
  }
  record_on_host([saved] { cpu::run(saved->work); });
}

void record_kernel(const kernel_description& kernel, const std::string& name, const jit::launch_shape& shape,
                   void* const* arguments) {
  const auto saved = std::make_shared<saved_values>();
  std::vector<void*> addresses(kernel.parameter_count);
  for (int position = 0; position < kernel.parameter_count; ++position)
    addresses[position] =
        saved->save(arguments[position], jit::size_as_argument(kernel.parameters[position]));
  record_on_host([saved, addresses, &name, shape, run = kernel.run_on_cpu] {
    cpu::grid grid(name, shape, run, addresses.data());
    cpu::run_kernel(grid);
  });
}

void launch_graph(captured_work& work) {
  const scoped_value launching(launching_capture_number, work.number());
  for (const captured_work::memory_use& use : work.memory_uses()) {
    auto* written = use.writes ? dynamic_cast<storage*>(use.memory->holder) : nullptr;
    if (written != nullptr) settle_all_readers(*written);
  }
  work.launch();
}

}  // namespace cupric::detail::exec
