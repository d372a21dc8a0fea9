// Reads the axes that einsum and tensordot are given.
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "ops/linalg/contraction.hpp"

namespace cupric::detail::routines::dense {
namespace {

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
    if (const std::size_t count = std::count(inputs.begin(), inputs.end(), ',') + 1; count != operands.size())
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
}  // namespace cupric::detail::routines::dense

namespace cupric::detail {

handle einstein_sum(std::string_view subscripts, arguments operands, dtype type, product_options options) {
  using namespace routines::dense;
  std::vector<labelled> terms;
  for (const argument& x : operands) terms.push_back({value(x, type), ""});
  const std::string result = einsum_reader(subscripts).read(terms);
  return contract(std::move(terms), result, options);
}

handle tensor_product(const argument& a, const argument& b, dtype type, const tensordot_options& options) {
  using namespace routines::dense;
  labelled left{value(a, type), "abcdefgh"}, right{value(b, type), "ABCDEFGH"};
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
  return contract({left, right}, result, {options.tf32});
}

}  // namespace cupric::detail
