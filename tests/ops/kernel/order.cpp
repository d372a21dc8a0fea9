// The GPU compiles what the host compiler saw. Where a result is a constant, the PTX shows the GPU's.
#include <algorithm>

#include "kernel_checks.hpp"
#include "order/second_unit.hpp"
#include "order/stamped.cuh"
#include "order/tallies.cuh"

// clang-format off
CUPRIC_DEVICE_CODE(__device__ inline int rank_of(double) { return 1; })
#include "order/first.cuh"

static auto ranked_early() { return CUPRIC_FN((int) { return 4000 + rank_of(1L) + 10 * rank_of(1.5f); }); }

CUPRIC_DEVICE_CODE(
  __device__ inline int rank_of(float) { return 3; }
)
CUPRIC_DEVICE_CODE(__device__ inline int weight(double) { return 1001; })
CUPRIC_DEVICE_CODE(
  template <int N = 1 << 4> __device__ int width() { return N; }
  __device__ inline int weight(float) { return 1005; }
)
CUPRIC_DEVICE_CODE(
  template <int N = 1 << 4> __global__ void write_width(int* out) { *out = 1000 + N; }
  struct triple { int values[3]; };
)
CUPRIC_DEVICE_CODE(
  __device__ inline const int* begin(const triple& t) { return t.values; }
  __device__ inline const int* end(const triple& t) { return t.values + 3; }
)

#define ORDER_LEVEL 2
#if ORDER_LEVEL > 1 && defined(FLAG_PRESENT)
#define ORDER_SETTING 1007
#include "order/chosen.cuh"
#else
#define ORDER_SETTING 1008
#include "order/spurned.cuh"
#endif

CUPRIC_DEVICE_CODE(
  __global__ void write_weight(int* out) { *out = weight(1.0f); }
  __global__ void write_total(int* out) {
    *out = 1000;
    for (const int value : triple{{1, 2, 3}}) *out += value;
  }
  __global__ void write_version(int* out) { *out = version_of(1) + ORDER_LEVEL; }

  __device__ int linked_rank(int v);
  static __device__ int private_rank(int) { return 1500; }
  __global__ void write_linked(int* out) { *out = private_rank(1) + linked_rank(1); }

  namespace inner {
  __device__ inline int weight(int) { return 1009; }
  }

  __global__ void extremes(const int* in, int* out, short* narrow) {
    const int a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5];
    out[0] = max(max(-a, b), c);
    out[1] = std::min(std::min(-d, c), b);
    const int larger = -e > b ? -e : b;
    out[2] = larger > c ? larger : c;
    out[3] = std::max(c, std::max(b, -f));
    const short x = narrow[0], y = narrow[1], z = narrow[2];
    narrow[0] = std::max(std::max(y, short(-x)), z);
  }
  __device__ int large_table[1 << 20];
  __global__ void use_large_table(int* a) { *a = ++large_table[*a]; }
  __global__ void clamp_once(int* a) { *a = min(max(-a[0], a[1]), a[2]); }
)
// clang-format on

namespace inner {
static auto weighed() {
  return CUPRIC_FN((int) { return weight(1.0f); });
}
}  // namespace inner

namespace cupric::test {
namespace {

bool has_constant(const kernel_info& kernel, int value) {
  return kernel.ptx.find(", " + std::to_string(value) + ';') != std::string::npos;
}

int occurrences(const std::string& text, std::string_view word) {
  int found = 0;
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) ++found;
  return found;
}

template <auto Kernel>
void expect_writes(int value) {
  const auto out = from_host({0});
  launch<Kernel>({}, out);
  EXPECT_EQ(out.item(), value);
  if (compiles_for_gpu()) {
    EXPECT_TRUE(has_constant(inspect<Kernel>(), value)) << inspect<Kernel>().ptx;
  }
}

void expect_gives(const auto& function, int value) {
  const auto x = from_host({0});
  EXPECT_EQ(function(x).item(), value);
  if (compiles_for_gpu()) {
    EXPECT_TRUE(has_constant(inspect(function(x)).at(0), value));
  }
}

TEST(WholeUnit, HasEveryOverloadAndFreeFunction) {
  expect_writes<write_weight>(1005);
  expect_writes<write_width<>>(1016);
  expect_writes<write_total>(1006);
}

TEST(WholeUnit, KeepsBlocksFilesAndLambdasInOrder) {
  expect_writes<rank_in_a_file>(12);
  expect_gives(ranked_early(), 4012);
  expect_gives(CUPRIC_FN((int) { return 4000 + rank_of(1.5f); }), 4003);
}

TEST(WholeUnit, FollowsItsConditionsAndMacros) { expect_writes<write_version>(1009); }

TEST(WholeUnit, GivesALambdaItsOwnNamespace) {
  expect_gives(inner::weighed(), 1009);
  expect_gives(CUPRIC_FN((int) { return weight(1.0f); }), 1005);
}

TEST(WholeUnit, KeepsItsOverloadsFromOtherUnits) {
  expect_writes<write_linked>(1570);
  const auto x = from_host({0});
  const expr<int> both = CUPRIC_FN((int v) { return private_rank(v); })(x) + ranked_in_second_unit(x);
  if (compiles_for_gpu()) {
    EXPECT_TRUE(std::ranges::any_of(inspect(both), [](const auto& each) { return has_constant(each, 70); }));
  }
  EXPECT_EQ(both.item(), 1570);
}

TEST(WholeUnit, CompilesOnlyTheKernelThatIsLaunched) {
  expect_writes<stamped_1>(1001);
  expect_writes<stamped_2>(1002);
  expect_writes<instantiated<1004>>(1004);
  NEEDS_NVRTC();
  EXPECT_EQ(occurrences(inspect<write_weight>().ptx, ".entry"), 1);
  EXPECT_EQ(occurrences(inspect<stamped_2>().ptx, ".entry"), 1);
}

TEST(WholeUnit, LeavesLargeVariablesToTheKernelsThatUseThem) {
  const auto a = from_host({7});
  launch<use_large_table>({}, a);
  EXPECT_EQ(a.item(), 1);
  NEEDS_NVRTC();
  EXPECT_EQ(occurrences(inspect<write_weight>().ptx, "large_table"), 0);
}

TEST(WholeUnit, HasItsOwnStaticVariables) {
  const auto ours = cu::zeros<int>(5), theirs = cu::zeros<int>(5);
  launch<add_to_tallies>({}, 1);
  tally_in_second_unit(10, theirs);
  launch<read_tallies>({}, ours);
  EXPECT_TRUE(holds(theirs, {10, 11, 10, 10, 10}));
  EXPECT_TRUE(holds(ours, {1, 11, 1, 1, 1}));
  EXPECT_EQ(read_variable<plain_tally>(), 1);
  EXPECT_EQ(read_variable<anonymous_tally>(), 1);
  EXPECT_EQ(read_variable<common_tally>(), 11);
}

TEST(Division, OfATableOfNeighboursHasNoBranchesForEachElement) {
  const array<int> c = eval(reshape(cu::arange<int>(2197), {2197, 1})), k = eval(cu::arange<int>(27));
  const expr<int> table = ((c / 169 + k / 9 - 1 + 13) % 13 * 13 + (c / 13 + k / 3 % 3 - 1 + 13) % 13) * 13 +
                          (c + k % 3 - 1 + 13) % 13;
  for (const kernel_info& kernel : compiles_for_gpu() ? inspect(table) : std::vector<kernel_info>())
    EXPECT_LT(occurrences(kernel.ptx, "bra"), 20);
  EXPECT_TRUE(follows(table, {2197, 27}, [](auto i) {
    const auto cell = i / 27, side = i % 27;
    return ((cell / 169 + side / 9 + 12) % 13 * 13 + (cell / 13 + side / 3 % 3 + 12) % 13) * 13 +
           (cell + side % 3 + 12) % 13;
  }));
}

TEST(Extremes, OfNegatedIntegersKeepTheirSigns) {
  const auto out = cu::zeros<int>(4);
  const auto narrow = from_host<short>({30, 1, 2});
  launch<extremes>({}, from_host({30, 1, 2, 40, 50, 60}), out, narrow);
  EXPECT_TRUE(holds(out, {2, -40, 2, 2}));
  EXPECT_EQ(narrow(0).item(), 2);
  const auto largest = CUPRIC_FN((int a, int b, int c) { return ::max(::max(-a, b), c); });
  EXPECT_EQ(largest(from_host({30}), from_host({1}), from_host({2})).item(), 2);
}

TEST(Extremes, AreRewrittenOnlyInChains) {
  NEEDS_NVRTC();
  const kernel_info chained = inspect<extremes>({.target = {9, 0}});
  EXPECT_GE(occurrences(chained.ptx, "selp.b32"), 4);
  EXPECT_EQ(occurrences(chained.sass, "VIMNMX3"), 0);
  EXPECT_GT(chained.registers, 0);
  EXPECT_EQ(occurrences(inspect<clamp_once>({.target = {9, 0}}).ptx, "selp"), 0);
}

}  // namespace
}  // namespace cupric::test
