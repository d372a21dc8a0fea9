#include "support/host_array.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace cupric::test {
namespace {

/// To nearest even, by arithmetic alone, so that it shares nothing with the library's conversions.
long double rounded(long double value, dtype type) {
  if (!std::isfinite(value) || value == 0) return value;
  const float_limits limits = limits_of(type);
  const long double gap = std::max(std::ldexp(limits.epsilon, std::ilogb(value)), limits.smallest);
  const long double nearest = std::nearbyint(value / gap) * gap;
  return std::abs(nearest) > limits.largest ? std::copysign(HUGE_VALL, value) : nearest;
}

}  // namespace

std::vector<dtype> all_types() {
#define ROW(name, ...) dtype::name,
  return {CUPRIC_ELEMENT_TYPES(ROW)};
#undef ROW
}

std::string name_of(dtype type) {
#define ROW(name, ...) #name,
  constexpr const char* names[] = {CUPRIC_ELEMENT_TYPES(ROW) "none"};
#undef ROW
  return names[static_cast<int>(type)];
}

std::string type_test_name(const testing::TestParamInfo<dtype>& info) { return name_of(info.param); }

std::int64_t count_of(const shape& extents) {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return count;
}

float_limits limits_of(dtype type) {
  switch (real_part(type)) {
    case dtype::float16: return {0x1p-10L, 0x1p-24L, 65504};
    case dtype::bfloat16: return {0x1p-7L, 0x1p-133L, 0x1.fep127L};
    case dtype::float32: return {FLT_EPSILON, FLT_TRUE_MIN, FLT_MAX};
    default: return {DBL_EPSILON, DBL_TRUE_MIN, DBL_MAX};
  }
}

std::pair<long double, long double> range_of(dtype type) {
  if (type == dtype::boolean) return {0, 1};
  const long double span = std::ldexp(1.0L, 8 * number_size(type));
  const long double least = kind_of(type) == detail::kind::signed_integer ? -span / 2 : 0;
  return {least, least + (span - 1)};
}

number converted(number value, dtype from, dtype to) {
  if (to == dtype::boolean) return value != number(0);
  if (is_floating(to)) return {rounded(value.real(), to), is_complex(to) ? rounded(value.imag(), to) : 0};
  const auto [least, greatest] = range_of(to);
  const long double whole = std::trunc(value.real());
  if (is_floating(from)) return std::isnan(whole) ? 0 : std::clamp(whole, least, greatest) + 0;
  const long double span = greatest - least + 1;
  const long double rest = std::fmod(whole, span);
  return rest < least ? rest + span : rest > greatest ? rest - span : rest + 0;
}

host_array converted(const host_array& x, dtype to) {
  host_array result{to, x.shape, x.values};
  for (number& value : result.values) value = converted(value, x.type, to);
  return result;
}

host_array gathered(const host_array& x, const shape& extents,
                    const std::function<integers(const integers&)>& source) {
  host_array result{x.type, extents, {}};
  integers index(extents.size());
  for (std::int64_t left = count_of(extents); left > 0; --left) {
    const integers from = source(index);
    std::int64_t position = 0;
    for (int axis = 0; axis < x.shape.size(); ++axis) position = position * x.shape[axis] + from.at(axis);
    result.values.push_back(x.values.at(position));
    for (int axis = extents.size(); axis-- > 0 && ++index[axis] == extents[axis];) index[axis] = 0;
  }
  return result;
}

host_array broadcast(const host_array& x, const shape& extents) {
  return gathered(x, extents, [&](const integers& index) {
    integers from(index.end() - x.shape.size(), index.end());
    for (int axis = 0; axis < x.shape.size(); ++axis) from[axis] *= x.shape[axis] != 1;
    return from;
  });
}

host_array permuted(const host_array& x, const integers& order) {
  shape extents;
  for (const std::int64_t axis : order) extents.push_back(x.shape[axis]);
  return gathered(x, extents, [&](const integers& index) {
    integers from(index.size());
    for (std::size_t axis = 0; axis < order.size(); ++axis) from[order[axis]] = index[axis];
    return from;
  });
}

host_array sliced(const host_array& x, int axis, std::int64_t first, std::int64_t step, std::int64_t count) {
  shape extents = x.shape;
  extents[axis] = count;
  return gathered(x, extents, [&](integers index) {
    index[axis] = first + step * index[axis];
    return index;
  });
}

bool is_near(number got, number want, dtype type, double epsilons) {
  if (!is_floating(type)) return got == want;
  const auto finite_size = [](long double part) { return std::isfinite(part) ? std::abs(part) : 0; };
  const float_limits limits = limits_of(type);
  const long double modulus = std::hypot(finite_size(want.real()), finite_size(want.imag()));
  const long double allowed = epsilons * std::max(modulus * limits.epsilon, limits.smallest);
  const auto part_is_near = [&](long double a, long double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= allowed;
  };
  return part_is_near(got.real(), want.real()) && part_is_near(got.imag(), want.imag());
}

testing::AssertionResult same(const host_array& got, const host_array& want, double epsilons) {
  if (got.type != want.type || got.shape != want.shape || got.values.size() != want.values.size()) {
    return testing::AssertionFailure()
           << "got " << got.values.size() << ' ' << name_of(got.type) << " of shape " << got.shape << ", not "
           << want.values.size() << ' ' << name_of(want.type) << " of shape " << want.shape;
  }
  for (std::size_t i = 0; i < want.values.size(); ++i) {
    if (!is_near(got.values[i], want.values[i], want.type, epsilons)) {
      return testing::AssertionFailure() << "element " << i << " of " << name_of(got.type) << ' ' << got.shape
                                         << " is " << got.values[i] << ", not " << want.values[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace cupric::test
