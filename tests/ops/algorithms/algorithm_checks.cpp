#include "algorithm_checks.hpp"

#include <cupric/io.hpp>
#include <set>

namespace cupric::test {
namespace {

/// The type that every run takes through all sizes and layouts.
constexpr dtype leading_type = dtype::float32;

bool has_nan(number value) { return std::isnan(value.real()) || std::isnan(value.imag()); }

integers reversed_axes(int rank) {
  integers order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

std::vector<shape> matrices_for(dtype type) {
  if (frugal() && type != leading_type) return {};
  if (!thorough()) return {{3, 9001}, {130, 33}, {0, 5}};
  std::vector<shape> all{{0, 5}, {1, 1}, {1, 300}, {70, 517}, {5, 4099}, {3, 9001}};
  if (type != leading_type) return all;
  all.insert(all.end(), {{70, 9001}, {2, 70'001}});
  for (index_t tile = 2; tile <= 8192; tile *= 2) {
    for (const index_t length : {tile - 1, tile, tile + 1}) {
      for (const index_t lines : {index_t{3}, 16'384 / tile + 1}) all.emplace_back(length, lines);
    }
  }
  return all;
}

}  // namespace

bool thorough() { return std::getenv("CUPRIC_TEST_EFFORT") != nullptr ? case_count(1) > 1 : on_gpu(); }
bool frugal() { return compiles_for_gpu() && !thorough(); }

void for_each_type::SetUp() {
  const bool chosen = type == leading_type || type == dtype::int8 || type == dtype::complex128;
  SKIP_UNLESS(chosen || !frugal(), "this type needs CUPRIC_TEST_EFFORT above 1");
}

integers sizes_for(dtype type) {
  if (frugal() && type != leading_type) return {20'001};
  if (!thorough()) return {0, 1, 33, 1025, type == leading_type ? 70'001 : 9001};
  std::set<index_t> sizes;
  for (int step = 0; step < 32; ++step) {
    for (const index_t tile : {256 * (step + 1), 1 << std::min(step, 16)})
      sizes.insert({tile - 1, tile, tile + 1});
  }
  return {sizes.begin(), sizes.end()};
}

std::vector<placement> placements_for(dtype type) {
  using enum placement;
  if (!frugal()) return {dense, shifted, stepped, transposed};
  return {type == leading_type ? stepped : dense};
}

any_operand placed(const host_array& x, placement how) {
  if (how == placement::dense || x.values.empty()) return upload(x);
  if (how == placement::transposed) {
    const integers order = reversed_axes(x.shape.size());
    return {detail::permuted(upload(permuted(x, order)), order), x.type};
  }
  const bool steps = how == placement::stepped;
  const index_t length = x.shape[-1], pitch = steps ? 2 * length : length + 1;
  host_array wider{x.type, x.shape, line(x.values.size() / length * pitch, 1)};
  wider.shape[-1] = pitch;
  for (index_t i = 0; i < std::ssize(x.values); ++i) {
    wider.values[i / length * pitch + (steps ? pitch - 1 - i % length * 2 : i % length + 1)] = x.values[i];
  }
  return subscripted(upload(wider), x.shape.size() - 1, steps ? S({}, {}, -2) : S(1, {}));
}

std::ostream& operator<<(std::ostream& out, const axis_case& each) {
  constexpr const char* names[] = {"dense", "shifted", "stepped", "transposed"};
  return out << names[static_cast<int>(each.placed_as)] << ' ' << each.extents << " along axis " << each.axis;
}

std::vector<axis_case> axis_cases(dtype type) {
  std::vector<axis_case> cases;
  for (const index_t size : sizes_for(type)) cases.push_back({size});
  for (const shape& extents : matrices_for(type)) {
    for (const int axis : {0, 1}) cases.push_back({extents, axis});
    if (thorough()) cases.insert(cases.end(), {{{extents[1], extents[0]}, 0}, {{extents[1], extents[0]}, 1}});
  }
  if (frugal() && type != leading_type) return cases;
  for (const placement how : placements_for(type)) {
    if (!frugal()) cases.push_back({9001, 0, how});
    for (const int axis : {0, 1, 2}) {
      // Each layout and axis is another kernel, so the other types take turns.
      const bool its_turn = (axis + static_cast<int>(how) + static_cast<int>(type)) % 3 == 0;
      if (its_turn || (type == leading_type && !frugal())) cases.push_back({{5, 37, 12}, axis, how});
    }
  }
  return cases;
}

host_array sampler::between(dtype type, const shape& extents, index_t least, index_t greatest) {
  host_array x{type, extents, line(count_of(extents))};
  const auto draw = [&] { return static_cast<long double>(least + below(greatest - least + 1)); };
  for (number& value : x.values) value = {draw(), is_complex(type) ? draw() : 0};
  return x;
}

host_array sampler::small(dtype type, const shape& extents) {
  const bool has_sign = is_floating(type) || kind_of(type) == detail::kind::signed_integer;
  return between(type, extents, has_sign ? -9 : 0, type == dtype::boolean ? 1 : 9);
}

long double sampler::any_real(dtype type, bool may_be_nan) {
  if (!is_floating(type)) {
    const auto [least, greatest] = range_of(type);
    if (below(50) == 0) return below(2) == 0 ? least : greatest;
    return least + (random_() & static_cast<std::uint64_t>(greatest - least));
  }
  const float_limits limits = limits_of(type);
  const long double special[] = {0, limits.smallest, limits.largest, HUGE_VALL, may_be_nan ? NAN : 1};
  const int scale = below(2) == 0 ? 3 : std::ilogb(limits.largest);
  const long double size =
      below(10) == 0 ? special[below(5)] : std::ldexp(0x1p-64L * random_(), below(2 * scale) - scale);
  return std::copysign(converted(size, dtype::float64, real_part(type)).real(), below(2) - 0.5L);
}

host_array sampler::varied(dtype type, const shape& extents) {
  host_array x{type, extents, line(count_of(extents))};
  for (index_t i = 0; i < std::ssize(x.values); ++i) {
    number& value = x.values[i];
    value = i > 0 && below(3) == 0 ? x.values[below(i)] : any_real(type, !is_complex(type));
    if (is_complex(type) && below(2) == 0) value.imag(any_real(type, false));
  }
  return x;
}

integers integers_in(const host_array& x) {
  integers values;
  for (const number value : x.values) values.push_back(static_cast<index_t>(value.real()));
  return values;
}

host_array index_array(const integers& values) {
  return {dtype::int64, values.size(), {values.begin(), values.end()}};
}

host_array along(const host_array& x, int axis, dtype type, index_t length,
                 const std::function<line(const line&)>& change) {
  host_array result{type, x.shape, {}};
  result.shape[axis] = length;
  result.values.resize(count_of(result.shape));
  const index_t inner = count_of(std::span(x.shape.begin() + axis + 1, x.shape.end()));
  line before(x.shape[axis]);
  for (index_t which = 0; which * length < std::ssize(result.values); ++which) {
    const auto at = [&](index_t i, index_t extent) {
      return (which / inner * extent + i) * inner + which % inner;
    };
    for (index_t i = 0; i < std::ssize(before); ++i) before[i] = x.values[at(i, std::ssize(before))];
    const line after = change(before);
    for (index_t i = 0; i < length; ++i) result.values[at(i, length)] = after.at(i);
  }
  return result;
}

host_array running_totals(operation op, const host_array& x, int axis, std::optional<number> initial,
                          bool exclusive) {
  const dtype accumulated = arithmetic_type(x.type);
  const auto combine = [&](number a, number b) { return reference(op, accumulated, a, b); };
  const host_array totals = along(x, axis, accumulated, x.shape[axis], [&](const line& in) {
    line out(in.size());
    if (exclusive) {
      std::exclusive_scan(in.begin(), in.end(), out.begin(), initial.value(), combine);
    } else if (initial) {
      std::inclusive_scan(in.begin(), in.end(), out.begin(), combine, *initial);
    } else {
      std::inclusive_scan(in.begin(), in.end(), out.begin(), combine);
    }
    return out;
  });
  return accumulated == x.type ? totals : converted(totals, x.type);
}

bool comes_before(number a, number b, bool descending) {
  if (has_nan(a) || has_nan(b)) return !has_nan(a);
  if (descending) std::swap(a, b);
  return a.real() != b.real() ? a.real() < b.real() : a.imag() < b.imag();
}

host_array stable_order(const host_array& x, int axis, bool descending) {
  return along(x, axis, dtype::int64, x.shape[axis], [&](const line& keys) {
    integers order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](index_t a, index_t b) { return comes_before(keys[a], keys[b], descending); });
    return line(order.begin(), order.end());
  });
}

host_array taken_along(const host_array& x, const host_array& positions, int axis) {
  const index_t inner = count_of(std::span(x.shape.begin() + axis + 1, x.shape.end())),
                extent = x.shape[axis];
  host_array result{x.type, positions.shape, line(positions.values.size())};
  for (index_t i = 0; i < std::ssize(result.values); ++i) {
    const index_t from = (static_cast<index_t>(positions.values[i].real()) + extent) % extent;
    result.values[i] = x.values.at((i / inner / positions.shape[axis] * extent + from) * inner + i % inner);
  }
  return result;
}

testing::AssertionResult identical(const any_operand& got, const host_array& want) {
  const host_array values = download(got);
  if (auto equal = same(values, want); !equal) return equal;
  for (std::size_t i = 0; i < want.values.size(); ++i) {
    // The host's conversion to bfloat16 drops a NaN's sign.
    if (want.type == dtype::bfloat16 && has_nan(want.values[i])) continue;
    if (std::signbit(values.values[i].real()) == std::signbit(want.values[i].real())) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << values.values[i] << ", not " << want.values[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult is_one_kernel(const std::function<any_operand()>& write) {
  const explanation plan = detail::explain_plan({write()});
  if (plan.kernels != 1 || plan.temporaries != 0) return testing::AssertionFailure() << plan;
  const index_t steps = steps_of([&] { eval_together({write()}); });
  return steps == 1 ? testing::AssertionSuccess() : testing::AssertionFailure() << steps << " steps ran";
}

index_t peak_bytes_of(const std::function<void()>& action) {
  const memory_pool pool;
  pool.reset_peak();
  const index_t before = pool.statistics().bytes_used;
  action();
  return pool.statistics().peak_bytes_used - before;
}

std::string numpy_comparison::saved(const any_operand& x) {
  const std::string name = std::to_string(files_++) + ".npy";
  detail::save_npy(folder_ / name, x);
  return "np.load('" + name + "')";
}

void numpy_comparison::let(const std::string& name, const any_operand& x) {
  script_ << name << " = " << saved(x) << '\n';
}

void numpy_comparison::expect(const std::string& expression, const any_operand& result, double tolerance) {
  script_ << "compare(" << std::quoted(expression) << ", " << saved(result) << ", " << tolerance << ")\n";
}

testing::AssertionResult numpy_comparison::agrees() const {
  return folder_.run(R"(
faults = []
def compare(text, got, tolerance):
    want = np.asarray(eval(text))
    if got.shape != want.shape or not np.allclose(got, want, tolerance, 0, equal_nan=True):
        faults.append(f"{text} is {want.shape}\n{want}\nand ours is {got.shape}\n{got}")
)" + script_.str() + "assert not faults, '\\n'.join(faults)\n");
}

}  // namespace cupric::test
