#include "ops/kernel/kernel_checks.hpp"

// Operators that a program has written for itself, with meanings of their own.
// clang-format off
CUPRIC_DEVICE_CODE(
  __device__ inline int operator*(int2 a, int2 b) { return a.x * b.x + a.y * b.y; }
  __device__ inline double2 operator*(const double2& a, float by) { return {a.x * by, 0}; }
  __device__ inline void operator+=(short2& a, short2 b) { a.x = b.y; }
  template <class T> requires std::is_same_v<T, uint2>
  __device__ T operator-(const T& a, const T&) { return a; }
)
// clang-format on

namespace cupric::test {
namespace {

TEST(VectorArithmetic, GoesElementByElement) {
  const auto out = zeros<float>(9);
  const float3 a{1, 2, 3};
  for_each(1, CUPRIC_LAMBDA((out, a), (int) {
             float3 b = (a + make_float3(1, 1, 1)) * a - 1;
             b /= 2.0;
             b += 12 / -a;
             uchar4 wrapped = make_uchar4(250, 1, 2, 3) + 10;
             wrapped *= make_uchar4(1, 2, 3, 4);
             const int2 halved = make_int2(7, -7) / 2;
             out[0] = b.x, out[1] = b.y, out[2] = b.z, out[3] = wrapped.x, out[4] = wrapped.y,
             out[5] = wrapped.z;
             out[6] = wrapped.w, out[7] = static_cast<float>(halved.x), out[8] = static_cast<float>(halved.y);
           }));
  EXPECT_TRUE(holds(out, {-11.5, -3.5, 1.5, 4, 22, 36, 52, 3, -3}));
}

TEST(VectorArithmetic, GivesWayToAProgramsOwnOperators) {
  const auto out = zeros<double>(4);
  for_each(1, CUPRIC_LAMBDA((out), (int) {
             out[0] = make_int2(1, 2) * make_int2(3, 4);
             out[1] = (make_double2(1, 5) * 2.0).y;
             short2 a{1, 1};
             a += make_short2(2, 9);
             out[2] = a.x;
             out[3] = (make_uint2(5, 5) - make_uint2(1, 1)).x;
           }));
  EXPECT_TRUE(holds(out, {11, 0, 9, 5}));
}

}  // namespace
}  // namespace cupric::test
