// einsum and tensordot: sums of products over labelled axes.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "cupric/products.hpp"
#include "ops/linalg/tensor.hpp"

namespace cupric::detail::dense_ops {
namespace {

/// An operand with one character for each axis.
struct labelled {
  tensor elements;
  std::string labels;
};

bool has_label(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

std::string labels_in(std::string labels, const std::string& others) {
  std::erase_if(labels, [&](char label) { return !has_label(others, label); });
  return labels;
}

std::string labels_outside(std::string labels, const std::string& others) {
  std::erase_if(labels, [&](char label) { return has_label(others, label); });
  return labels;
}

axes axes_named(const labelled& x, const std::string& labels) {
  axes named;
  for (const char label : labels) named.push_back(x.labels.find(label));
  return named;
}

/// Takes the diagonal of repeated labels, and drops axes of extent 1, which is how those broadcast.
labelled with_distinct_labels(const labelled& x) {
  labelled simple{squeezed(x.elements, axes::all()), ""};
  for (int axis = 0; axis < x.elements.rank(); ++axis) {
    if (x.elements.extents()[axis] != 1) simple.labels += x.labels[axis];
  }
  for (std::size_t axis = 0; axis < simple.labels.size(); ++axis) {
    const char label = simple.labels[axis];
    const std::size_t again = simple.labels.find(label, axis + 1);
    if (again == std::string::npos) continue;
    std::string rest;
    axes order;
    for (std::size_t other = 0; other < simple.labels.size(); ++other) {
      if (other == axis || other == again) continue;
      rest += simple.labels[other];
      order.push_back(other);
    }
    order.push_back(axis);
    order.push_back(again);
    return with_distinct_labels({diagonal(permuted(simple.elements, order)), rest + label});
  }
  return simple;
}

/// Multiplies the operands, and sums over the labels that `result` lacks. Axes with one label have one
/// extent, or 1 if they are in different operands. Gives a fresh array.
class contraction {
 public:
  contraction(std::vector<labelled> operands, std::string result, product_options options)
      : operands_(std::move(operands)), result_(std::move(result)), options_(options) {
    for (labelled& x : operands_) {
      for (int axis = 0; axis < x.elements.rank(); ++axis) {
        std::int64_t& extent = extents_.try_emplace(x.labels[axis], 1).first->second;
        if (extent == 1) extent = x.elements.extents()[axis];
      }
      x = with_distinct_labels(x);
    }
  }

  handle run() {
    const dtype type = operands_[0].elements.type();
    const auto summed_alone = [&](std::size_t index) {
      return labels_outside(operands_[index].labels, needed_besides(index, index));
    };
    // One sum or product rounds 16-bit floats only at its end. Between several, values stay floats.
    std::size_t steps = operands_.size() - 1;
    for (std::size_t index = 0; index < operands_.size(); ++index) steps += !summed_alone(index).empty();
    for (std::size_t index = 0; index < operands_.size(); ++index) {
      labelled& x = operands_[index];
      if (steps > 1) x.elements = x.elements.as(arithmetic_type(type));
      if (const std::string summed = summed_alone(index); !summed.empty())
        x = {sum(x.elements, {.axis = axes_named(x, summed)}), labels_outside(x.labels, summed)};
    }
    const bool multiplies = operands_.size() > 1;
    while (operands_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      operands_[first] = product_of(operands_[first], operands_[second], needed_besides(first, second));
      operands_.erase(operands_.begin() + second);
    }
    const tensor result = arranged(operands_[0], result_);
    // What a product gave is already ours alone.
    const bool is_ours = multiplies && result.node()->is_array();
    return is_ours ? as_contiguous(result, type) : scratch_copy(result, type);
  }

 private:
  shape extents_of(const std::string& labels) const {
    shape extents;
    for (const char label : labels) extents.push_back(extents_.at(label));
    return extents;
  }

  double volume_of(const std::string& labels) const {
    double volume = 1;
    for (const char label : labels) volume *= static_cast<double>(extents_.at(label));
    return volume;
  }

  std::string needed_besides(std::size_t first, std::size_t second) const {
    std::string needed = result_;
    for (std::size_t index = 0; index < operands_.size(); ++index) {
      if (index != first && index != second) needed += operands_[index].labels;
    }
    return needed;
  }

  /// Greedy: of the pairs that share a label, the one that shrinks the most, then the one of least work.
  std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::pair<std::size_t, std::size_t> best;
    std::optional<std::tuple<bool, double, double>> least;
    for (std::size_t second = 1; second < operands_.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const std::string &a = operands_[first].labels, &b = operands_[second].labels;
        const std::string both = a + labels_outside(b, a),
                          kept = labels_in(both, needed_besides(first, second));
        const std::tuple cost(labels_in(a, b).empty(), volume_of(kept) - volume_of(a) - volume_of(b),
                              volume_of(both));
        if (least && !(cost < *least)) continue;
        least = cost;
        best = {first, second};
      }
    }
    return best;
  }

  /// With an axis for each label, in that order. Those that it lacks have extent 1.
  tensor arranged(const labelled& x, const std::string& labels) const {
    shape extents;
    for (const char label : labels) extents.push_back(has_label(x.labels, label) ? extents_.at(label) : 1);
    return reshaped(tensor(permuted(x.elements, axes_named(x, labels_in(labels, x.labels)))), extents);
  }

  labelled product_of(const labelled& a, const labelled& b, const std::string& needed) const {
    const labelled& larger = a.elements.size() < b.elements.size() ? b : a;
    // In the larger one's order, so that it at least may need no copy.
    const std::string shared = labels_in(larger.labels, labels_in(a.labels, b.labels));
    const std::string batch = labels_in(shared, needed), summed = labels_outside(shared, needed);
    const std::string rows = labels_outside(a.labels, shared), columns = labels_outside(b.labels, shared);
    // The other order spares the result a transposition.
    if (!rows.empty() && !columns.empty() && has_label(result_, rows[0]) &&
        result_.find(columns[0]) < result_.find(rows[0]))
      return product_of(b, a, needed);
    const std::string labels = batch + rows + columns;
    if (summed.empty()) return {arranged(a, labels) * arranged(b, labels), labels};

    const shape stack =
        batch.size() + 2 <= max_rank ? extents_of(batch) : shape(checked_size(extents_of(batch)));
    const auto matrices = [&](const labelled& x, const std::string& down, const std::string& across) {
      return tensor(
          reshaped(arranged(x, batch + down + across),
                   with_batch(stack, {checked_size(extents_of(down)), checked_size(extents_of(across))})));
    };
    const shape extents = extents_of(labels);
    const tensor flat =
        matrix_product(matrices(a, rows, summed), matrices(b, summed, columns), a.elements.type(), options_);
    return {reshaped(flat, extents), labels};
  }

  std::vector<labelled> operands_;
  std::string result_;
  product_options options_;
  std::map<char, std::int64_t> extents_;
};

/// The axes that an ellipsis covers get the last of these labels, so that they line up from the right.
constexpr std::string_view ellipsis_labels = "01234567";

class einsum_reader {
 public:
  explicit einsum_reader(std::string_view subscripts) : subscripts_(subscripts) {}

  /// Labels the operands, and gives the result's labels.
  std::string read(std::vector<labelled>& operands) {
    std::string text(subscripts_);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow);
    if (const std::size_t count = std::ranges::count(inputs, ',') + 1; count != operands.size())
      refuse("has subscripts for ", count, " operands, but was given ", operands.size());
    std::size_t start = 0;
    for (labelled& x : operands) {
      const std::size_t end = inputs.find(',', start);
      label(x, inputs.substr(start, end - start));
      start = end + 1;
    }
    std::string result = arrow == std::string::npos ? implied_result() : named_result(text.substr(arrow + 2));
    if (result.size() > max_rank) refuse_rank(result.size());
    return result;
  }

 private:
  struct label_facts {
    int uses = 0;
    std::int64_t extent = 1;
    shape first_seen_in;
  };

  template <class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    throw shape_error(concat("einsum ", quoted_literal(subscripts_), ' ', pieces...));
  }

  /// Removes the ellipsis, and gives where it was.
  std::size_t take_ellipsis(std::string& letters) const {
    const std::size_t place = letters.find("...");
    if (place != std::string::npos) letters.erase(place, 3);
    for (const char letter : letters) {
      if ((letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z'))
        refuse("has a stray ", quoted_literal({&letter, 1}),
               "; use ASCII letters, at most one ... for each operand, commas, and one ->");
    }
    return place;
  }

  void label(labelled& x, const std::string& written) {
    const shape& extents = x.elements.extents();
    x.labels = written;
    const std::size_t place = take_ellipsis(x.labels);
    const std::int64_t covered = extents.size() - std::ssize(x.labels);
    if (covered < 0 || (covered > 0 && place == std::string::npos))
      refuse("gives the subscripts \"", written, "\" to shape ", extents, "; give one for each axis");
    if (covered > 0) x.labels.insert(place, ellipsis_labels.substr(max_rank - covered));
    ellipsis_rank_ = std::max(ellipsis_rank_, covered);

    for (int axis = 0; axis < extents.size(); ++axis) {
      const char name = x.labels[axis];
      label_facts& known = labels_[name];
      ++known.uses;
      if (extents[x.labels.find(name)] != extents[axis])
        refuse("repeats ", name, " for axes of shape ", extents,
               " whose extents differ; a diagonal needs them equal");
      if (extents[axis] == 1 || extents[axis] == known.extent) continue;
      if (known.extent != 1) {
        refuse("gives ", name < 'A' ? "an axis of the ..." : std::string(1, name), " the extent ",
               known.extent, " in shape ", known.first_seen_in, " and ", extents[axis], " in shape ", extents,
               "; they must be equal, or 1");
      }
      known = {known.uses, extents[axis], extents};
    }
  }

  /// The ellipsis, then the letters that come once, in ASCII's order.
  std::string implied_result() const {
    std::string result;
    for (const auto& [name, facts] : labels_) {
      if (name < 'A' || facts.uses == 1) result += name;
    }
    return result;
  }

  std::string named_result(std::string result) const {
    const std::size_t place = take_ellipsis(result);
    for (const char name : result) {
      if (!labels_.contains(name)) refuse("has ", name, " in its result but in no operand");
      if (result.find(name) != result.rfind(name))
        refuse("has ", name, " twice in its result; name each axis once");
    }
    if (ellipsis_rank_ == 0) return result;
    if (place == std::string::npos) refuse("has a ... in an operand, so its result needs one too");
    return result.insert(place, ellipsis_labels.substr(max_rank - ellipsis_rank_));
  }

  std::string_view subscripts_;
  std::map<char, label_facts> labels_;
  std::int64_t ellipsis_rank_ = 0;
};

summed_axes as_lists(summed_axes given, const shape& a, const shape& b) {
  if (!given.is_count) return given;
  if (given.count < 0 || given.count > std::min(a.size(), b.size())) {
    throw shape_error(concat("tensordot cannot sum over ", given.count, " axes of shapes ", a, " and ", b,
                             "; give 0 to ", std::min(a.size(), b.size())));
  }
  for (int axis = 0; axis < given.count; ++axis) {
    given.of_a.push_back(axis - given.count);
    given.of_b.push_back(axis);
  }
  return given;
}

}  // namespace
}  // namespace cupric::detail::dense_ops

namespace cupric::detail {

handle einstein_sum(std::string_view subscripts, arguments operands, dtype type, product_options options) {
  const composite call("einsum");
  using namespace dense_ops;
  std::vector<labelled> terms;
  for (const argument& x : operands) terms.push_back({tensor(x, type), ""});
  const std::string result = einsum_reader(subscripts).read(terms);
  return contraction(std::move(terms), result, options).run();
}

handle tensor_product(const argument& a, const argument& b, dtype type, const tensordot_options& options) {
  const composite call("tensordot");
  using namespace dense_ops;
  labelled left{tensor(a, type), "abcdefgh"}, right{tensor(b, type), "ABCDEFGH"};
  const shape &of_left = left.elements.extents(), &of_right = right.elements.extents();
  left.labels.resize(of_left.size());
  right.labels.resize(of_right.size());
  const summed_axes summed = as_lists(options.axes, of_left, of_right);
  checked_axes(summed.of_a, of_left.size());
  checked_axes(summed.of_b, of_right.size());
  const auto refuse = [&] {
    throw shape_error(concat("tensordot cannot pair axes ", summed.of_a, " of shape ", of_left, " with axes ",
                             summed.of_b, " of shape ", of_right,
                             "; list as many of each, with equal extents"));
  };
  if (summed.of_a.size() != summed.of_b.size() || summed.of_a.is_all() || summed.of_b.is_all()) refuse();

  std::string result = left.labels + right.labels;
  for (int pair = 0; pair < summed.of_a.size(); ++pair) {
    const int in_left = checked_axis(summed.of_a[pair], of_left.size()),
              in_right = checked_axis(summed.of_b[pair], of_right.size());
    if (of_left[in_left] != of_right[in_right]) refuse();
    std::erase(result, left.labels[in_left]);
    std::erase(result, std::exchange(right.labels[in_right], left.labels[in_left]));
  }
  if (result.size() > max_rank) refuse_rank(result.size());
  return contraction({left, right}, result, {options.tf32}).run();
}

}  // namespace cupric::detail
