#include "ops/array/shifting.hpp"

#include "expr/plan/step.hpp"
#include "ops/algorithms/addressing.hpp"
#include "ops/building.hpp"

namespace cupric::detail {
namespace {

/// The most that a value may cost to be computed again for each shift of it. A stencil has several.
constexpr int max_repeated_work = 20;
constexpr int work_of_load = 4;

/// Pushes a shift through element-wise operations.
class shifter {
 public:
  shifter(const shape& extents, const shift_node& how) : extents_(extents), how_(how) {}

  /// Whether all of it comes from arrays at little cost.
  bool is_cheap(node& x, int& work) const {
    if (x.is_leaf() && x.is<constant_node>()) return true;
    if (x.is_array() || !moves(x)) return (work += work_of_load) <= max_repeated_work;
    const node_pin pin(x);
    if (x.only_rearranges() && underlying_array(share(x)).get())
      return (work += work_of_load) <= max_repeated_work;
    if (adds_to(x)) return (work += cost_of(x)) <= max_repeated_work && x.input(0).is_array();
    if (!is_elementwise(x) || (work += std::max(cost_of(x), 1)) > max_repeated_work) return false;
    return std::ranges::all_of(x.inputs(), [&](const edge& use) { return is_cheap(*use.source, work); });
  }

  handle shift(const handle& x, bool pushes) const {
    shape extents = x->extents;
    shift_node how{.rule = how_.rule};
    for (int axis = 0, outer = extents_.size() - extents.size(); axis < extents.size(); ++axis, ++outer) {
      if (!how_.moved[outer] || extents[axis] == 1) continue;
      extents[axis] = extents_[outer];
      how.before[axis] = how_.before[outer];
      how.moved[axis] = true;
    }
    if (how.moved.none()) return x;
    if (const handle array = underlying_array(x); array.get()) return graph::shift(array, extents, how);
    const node_pin pin(*x);
    if (adds_to(*x)) {
      const shift_node& earlier = *x->as<shift_node>();
      how.moved |= earlier.moved;
      for (int axis = 0; axis < extents.size(); ++axis)
        how.before[axis] = (how.before[axis] + earlier.before[axis]) % extents[axis];
      return graph::shift(share(x->input(0)), extents, how);
    }
    if (!pushes || !is_elementwise(*x)) return graph::shift(x, extents, how);
    std::array<handle, 3> inputs;
    for (int position = 0; position < x->arity; ++position)
      inputs[position] = shift(share(x->input(position)), true);
    if (x->is<convert_node>()) return graph::convert(inputs[0], x->type, extents);
    if (x->is<select_node>()) return graph::select(inputs[0], inputs[1], inputs[2]);
    return graph::apply(x->as<apply_node>()->op, {inputs.data(), x->arity});
  }

 private:
  bool moves(const node& x) const {
    for (int axis = -x.extents.size(); axis < 0; ++axis) {
      if (how_.moved[extents_.size() + axis] && x.extents[axis] > 1) return true;
    }
    return false;
  }

  bool adds_to(const node& x) const {
    return how_.rule == edge_rule::rotate && x.is_rotation() && x.can_be_rebuilt();
  }

  static bool is_elementwise(const node& x) {
    return x.is<apply_node, select_node, convert_node>() && x.can_be_rebuilt();
  }

  const shape& extents_;
  const shift_node& how_;
};

}  // namespace

handle shifted(const handle& x, const shape& extents, const shift_node& how, const handle& fill) {
  const handle array = underlying_array(x);
  if (array.get() || fill.get()) return graph::shift(array.get() ? array : x, extents, how, fill);
  const shifter pusher(extents, how);
  int work = 0;
  handle result = pusher.shift(x, pusher.is_cheap(*x, work));
  return result->extents == extents && result->place ? result
                                                     : build::broadcast_on(result, extents, *x->place);
}

}  // namespace cupric::detail
