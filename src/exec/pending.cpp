#include "exec/pending.hpp"

#include <mutex>

#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"
#include "runtime/stream/captured_work.hpp"
#include "runtime/stream/pending_fills.hpp"

namespace cupric::detail::exec {
namespace {

class formula_elements final : public pending_elements {
 public:
  formula_elements(dtype type, const shape& extents, computed_by which, element_formula formula)
      : type_(type), extents_(extents), which_(which), formula_(std::move(formula)) {}

  handle expression_for(const node& view, bool is_temporary) override {
    // A graph must read the array, which may be written between its launches.
    if (is_capturing() || !computes(is_temporary)) return {};
    const composite call(function_);
    handle value = formula_(view.extents, view.layout());
    if (!value.get()) return {};
    value = graph::convert(value, type_, view.extents);
    value->place = view.place;
    return value;
  }

  void fill(const std::shared_ptr<storage>& data) override {
    const std::lock_guard lock(filling_);
    if (!data->is_pending) return;
    const capture_pause now;
    write_all(data);
    data->is_pending = false;
  }

  void write_all(const std::shared_ptr<storage>& data) const {
    const composite call(function_);
    const handle whole = graph::stored(data, type_, extents_, row_major(extents_));
    handle value = formula_(extents_, whole->layout());
    write({&whole, 1}, {&value, 1});
  }

 private:
  bool computes(bool is_temporary) {
    if (which_ != computed_by::first_statement) return is_temporary || which_ == computed_by::all_uses;
    std::int64_t first = -1;
    return first_use_.compare_exchange_strong(first, plans_run) || first == plans_run;
  }

  dtype type_;
  shape extents_;
  computed_by which_;
  element_formula formula_;
  const char* function_ = composite::current();
  /// `plans_run` at that time.
  std::atomic<std::int64_t> first_use_ = -1;
  /// Other threads that need the elements wait for this array alone.
  std::mutex filling_;
};

using storage_list = std::vector<std::weak_ptr<storage>>;

// A plain pointer, so that destructors of static objects can still make arrays after the thread's own have
// run.
constinit thread_local storage_list* own_pending = nullptr;

void fill_own_pending() {
  if (own_pending == nullptr) return;
  for (const std::weak_ptr<storage>& each : std::exchange(*own_pending, {})) {
    if (const std::shared_ptr<storage> data = each.lock()) data->pending->fill(data);
  }
}

void note_pending(const std::shared_ptr<storage>& data) {
  struct thread_end {
    ~thread_end() { delete std::exchange(own_pending, nullptr); }
  };
  if (own_pending == nullptr) {
    static thread_local const thread_end watcher;
    own_pending = new storage_list;
  }
  if (own_pending->size() == own_pending->capacity()) {
    std::erase_if(*own_pending, [](const std::weak_ptr<storage>& each) { return each.expired(); });
    own_pending->reserve(2 * own_pending->size() + 8);
  }
  own_pending->push_back(data);
  pending_fills = fill_own_pending;
}

}  // namespace

handle pending_array(dtype type, const shape& extents, device place, computed_by which,
                     element_formula formula) {
  handle array = graph::allocate(type, extents, place);
  if (array->size == 0) return array;
  auto elements = std::make_unique<formula_elements>(type, extents, which, std::move(formula));
  if (is_capturing()) {
    // Each launch starts it afresh.
    elements->write_all(array->data());
  } else {
    array->data()->pending = std::move(elements);
    array->data()->is_pending = true;
    if (which != computed_by::all_uses) note_pending(array->data());
  }
  return array;
}

}  // namespace cupric::detail::exec
