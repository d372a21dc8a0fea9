#include "ops/algorithms/selection.hpp"

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/indexing.hpp"
#include "exec/evaluate.hpp"
#include "ops/building.hpp"
#include "ops/checks.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

class chosen_elements : public deferred_value {
 public:
  explicit chosen_elements(const handle& source) : array_(source->is_array() ? source : handle()) {}

  const handle& value() final {
    if (!value_.get()) {
      value_ = graph::as_expression(read());
      array_ = {};
    }
    return value_;
  }

  /// The values have the array's type.
  virtual void write(handle values) = 0;
  virtual void update(operation op, handle values) = 0;
  /// Once for each time that an element is chosen.
  virtual void add(handle values) = 0;

  const handle& writable_array() const {
    if (!array_.get())
      throw error(
          "a selection that has been read is a value, not a place; write a[index] = ... in one statement");
    check_writable(*array_);
    return array_;
  }

 private:
  /// Only once. It lets go of the operands.
  virtual handle read() = 0;

  handle array_, value_;
};

class masked_elements final : public chosen_elements {
 public:
  masked_elements(const handle& source, const handle& mask)
      : chosen_elements(source),
        source_(graph::as_expression(source)),
        mask_(graph::as_expression(mask)),
        rest_(build::axes_between(source->extents, mask->extents.size(), source->extents.size())) {}

  void write(handle values) override { update_by(std::nullopt, std::move(values)); }
  void update(operation op, handle values) override { update_by(op, std::move(values)); }
  void add(handle values) override { update_by(operation::add, std::move(values)); }

 private:
  handle read() override {
    const std::int64_t each = checked_size(rest_);
    handle result;
    if (each == 0) {
      result = graph::allocate(source_->type, build::splice(rest_, 0, 0, count()), *source_->place);
    } else {
      handle condition = build::extend_to_rank(mask_, source_->extents.size());
      const handle kept = compacted(source_, std::move(condition), "reading through a mask");
      result = build::reshape(kept, build::splice(rest_, 0, 0, kept->size / each));
    }
    source_ = mask_ = {};
    return result;
  }

  std::int64_t count() const {
    refuse_in_capture("counting a mask");
    return build::item<std::int64_t>(reduced(reduce_op::sum, build::pass(mask_), dtype::int64, {}));
  }

  /// At each element that the mask chooses, the value that it gets.
  handle expanded(handle values, const shape& extents) const {
    const int rank = mask_->extents.size();
    const shape one_row = build::splice(rest_, 0, 0, 1);
    if (values->extents.size() <= rest_.size() || values->extents[-one_row.size()] == 1) {
      values = fitted_to(one_row, std::move(values));
      return values->extents.size() > rest_.size()
                 ? build::reshape(values, build::axes_between(values->extents, 1, one_row.size()))
                 : values;
    }
    const shape chosen = build::splice(rest_, 0, 0, count());
    values = fitted_to(chosen, std::move(values));
    if (checked_size(chosen) == 0) return {};
    addresses rows(broadcast(build::pass(values), chosen), extents);
    handle row = graph::constant(0, dtype::int64);
    if (mask_->size > 1) {
      const handle flags = graph::as_type(build::flatten(mask_), rows.index_type());
      row = build::apply(operation::maximum, build::subtract(graph::scan(reduce_op::sum, flags, 0, false), 1),
                         0);
      row = build::extend_to_rank(build::reshape(row, mask_->extents), extents.size());
    }
    rows.set(0, row);
    for (int axis = 0; axis < rest_.size(); ++axis) rows.follow(1 + axis, rank + axis);
    return rows.read();
  }

  void update_by(std::optional<operation> op, handle values) {
    const handle array = writable_array();
    values = expanded(std::move(values), array->extents);
    if (!values.get()) return;
    if (op) values = graph::apply(*op, array, values);
    values = graph::select(build::extend_to_rank(mask_, array->extents.size()), values, array);
    // Otherwise they would count as readers, to be computed before the write.
    source_ = mask_ = {};
    exec::write({&array, 1}, {&values, 1});
  }

  handle source_, mask_;
  /// The axes that the mask does not cover.
  shape rest_;
};

class indexed_elements final : public chosen_elements {
 public:
  indexed_elements(const handle& source, const shape& extents, std::optional<addresses> chosen)
      : chosen_elements(source),
        extents_(extents),
        chosen_(std::move(chosen)),
        gathered_(chosen_ ? chosen_->read() : graph::allocate(source->type, extents, *source->place)) {}

  void write(handle values) override {
    if ((values = prepare(std::move(values))).get()) chosen_->write(std::move(values));
  }
  void update(operation op, handle values) override {
    write(graph::apply(op, gathered_, fitted_to(extents_, std::move(values))));
  }
  void add(handle values) override {
    if ((values = prepare(std::move(values))).get()) chosen_->add(std::move(values));
  }

 private:
  handle read() override {
    chosen_.reset();
    return std::move(gathered_);
  }

  /// Null if there is nothing to write.
  handle prepare(handle values) {
    graph::common_place(writable_array()->place, values->place);
    values = fitted_to(extents_, std::move(values));
    gathered_ = {};
    return chosen_ ? std::move(values) : handle();
  }

  shape extents_;
  std::optional<addresses> chosen_;
  /// Made at once, so that it means the values of that moment.
  handle gathered_;
};

/// The selection is a temporary, so it ends with the write.
template <class Write>
void write_through(const argument& chosen, const argument& value, Write write) {
  const handle held = std::move(*chosen.given);
  if (!held.get() || !held->later())
    throw error("this selection is a value, not a place; write a[index] = ... in one statement");
  write(static_cast<chosen_elements&>(*held->later()), graph::take_as(value, held->type));
}

}  // namespace

handle select_by_mask(const handle& source, const handle& mask) {
  const int rank = mask->extents.size();
  if (rank > source->extents.size() || build::axes_between(source->extents, 0, rank) != mask->extents) {
    throw index_error(concat("a mask of shape ", mask->extents, " does not match shape ", source->extents,
                             "; it must have the array's shape, or that of its first axes"));
  }
  if (rank == 0 && source->extents.size() == max_rank) refuse_rank(max_rank + 1);
  return graph::deferred(std::make_unique<masked_elements>(source, mask), source->type,
                         *graph::common_place(source->place, mask->place));
}

handle select_by_addresses(const handle& source, const shape& extents, std::optional<addresses> chosen) {
  return graph::deferred(std::make_unique<indexed_elements>(source, extents, std::move(chosen)), source->type,
                         *source->place);
}

void write_selected(const argument& chosen, const argument& value) {
  write_through(chosen, value,
                [](chosen_elements& elements, handle values) { elements.write(std::move(values)); });
}

void update_selected(operation op, const argument& chosen, const argument& value) {
  write_through(chosen, value, [&](chosen_elements& elements, handle values) {
    elements.writable_array();
    elements.update(op, std::move(values));
  });
}

void add_selected(const argument& chosen, const argument& value) {
  write_through(chosen, value,
                [](chosen_elements& elements, handle values) { elements.add(std::move(values)); });
}

}  // namespace cupric::detail
