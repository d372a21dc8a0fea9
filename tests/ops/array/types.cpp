// The types that results have, and the misuse that must not compile. Building this file is the test.
#include <cupric/cupric.hpp>

namespace cu = cupric;

namespace {

using cu::array, cu::bfloat16, cu::expr, cu::half, cu::view;
using std::int16_t, std::int64_t, std::int8_t, std::uint32_t, std::uint64_t, std::uint8_t;
using complex64 = std::complex<float>;
using complex128 = std::complex<double>;

template <class T>
array<T> of();

#define GIVES(T, ...) static_assert(std::is_same_v<decltype(__VA_ARGS__), expr<T>>)

template <class A, class B, class Result>
constexpr bool promotes = std::is_same_v<decltype(of<A>() + of<B>()), expr<Result>> &&
                          std::is_same_v<decltype(of<B>() + of<A>()), expr<Result>>;

static_assert(promotes<bool, int8_t, int8_t>);
static_assert(promotes<int8_t, int64_t, int64_t>);
static_assert(promotes<uint8_t, uint32_t, uint32_t>);
static_assert(promotes<int8_t, uint8_t, int16_t>);
static_assert(promotes<int, uint8_t, int>);
static_assert(promotes<int8_t, uint32_t, int64_t>);
static_assert(promotes<int64_t, uint64_t, double>);
static_assert(promotes<int64_t, float, float>);
static_assert(promotes<int, half, half>);
static_assert(promotes<half, bfloat16, float>);
static_assert(promotes<half, float, float>);
static_assert(promotes<float, double, double>);
static_assert(promotes<int64_t, complex64, complex64>);
static_assert(promotes<double, complex64, complex128>);

GIVES(float, of<float>() * 2.0);
GIVES(half, 2.0 * of<half>());
GIVES(uint8_t, of<uint8_t>() + 1L);
GIVES(double, of<int>() * 0.5);
GIVES(float, of<int>() * 0.5f);
GIVES(int, of<bool>() + 1);
GIVES(complex64, of<complex64>() * complex128());
GIVES(complex128, of<double>() * complex64());

GIVES(int, of<int>() / 2);
GIVES(double, divide(of<int>(), 2));
GIVES(double, sin(of<int>()));
GIVES(float, sqrt(of<int16_t>()));
GIVES(float, abs(of<complex64>()));
GIVES(bool, of<float>() == of<int>());
GIVES(float, where(of<bool>(), of<float>(), 0.0));

GIVES(int64_t, cu::sum(of<bool>()));
GIVES(int64_t, cu::prod(of<int8_t>()));
GIVES(uint64_t, cu::sum(of<uint8_t>()));
GIVES(half, cu::sum(of<half>()));
GIVES(double, cu::sum<double>(of<float>()));
GIVES(double, cu::mean(of<int>()));
GIVES(float, cu::var(of<complex64>()));
GIVES(int64_t, cu::argmax(of<float>()));

static_assert(std::is_same_v<decltype(cu::zeros(1)), array<float>>);
static_assert(std::is_same_v<decltype(cu::arange(0, std::size_t{3})), array<int64_t>>);
static_assert(std::is_same_v<decltype(of<int>()(0)), view<int>>);
static_assert(std::is_same_v<decltype(cu::transpose(of<int>())), array<int>>);
static_assert(std::is_same_v<cu::element_t<const expr<half>&>, half>);
static_assert(cu::operand<view<int>> && cu::operand<const expr<int>&> && !cu::operand<int>);

// The first statement must compile and the second must not, so a typing slip cannot pass for a refusal.
// They may use an `array<float> a`, an `array<int> n`, an `array<complex64> z` and an `expr<float> e`.
#define COMPILES(...)                                                                                  \
  std::is_invocable_v<decltype([](auto& a, auto& n, auto& z, auto& e) -> decltype(void(__VA_ARGS__)) { \
                        unused(a, n, z, e);                                                            \
                      }),                                                                              \
                      array<float>&, array<int>&, array<complex64>&, expr<float>&>
#define ONLY_THE_FIRST(right, wrong) static_assert(COMPILES right && !COMPILES wrong)

template <class... X>
void unused(X&...) {}

// Narrowing.
ONLY_THE_FIRST((a = n), (n = a));
ONLY_THE_FIRST((a.assign(n)), (n.assign(e)));
ONLY_THE_FIRST((a += n), (n += a));
ONLY_THE_FIRST((n *= 2), (n *= 0.5));
ONLY_THE_FIRST((n.fill(2)), (n.fill(0.5)));
ONLY_THE_FIRST((z(0) = a), (a(0) = z));
ONLY_THE_FIRST((e = n), (e = z));
ONLY_THE_FIRST((cu::assign(std::tie(a), n)), (cu::assign(std::tie(n), a)));
ONLY_THE_FIRST((cu::astype<float>(real(z))), (cu::astype<float>(z)));
static_assert(std::is_convertible_v<array<float>, array<double>> &&
              !std::is_constructible_v<array<float>, array<double>>);

// diagnostics/spellings.cpp has the writes to expressions and named views, and the casts to numbers.
ONLY_THE_FIRST((n[n > 0] += 1), (n[n > 0] += 0.5));
ONLY_THE_FIRST((cu::borrow(a)), (cu::borrow(e)));

// An assignment that would lose the write.
ONLY_THE_FIRST((cu::transpose(a).assign(a)), (cu::transpose(a) = a));

// Nothing reaches the host unasked.
static_assert(!std::is_convertible_v<expr<float>, float> && !std::is_convertible_v<view<float>, double> &&
              !std::is_convertible_v<expr<bool>, bool>);

// Arguments that would be misread.
ONLY_THE_FIRST((cu::maximum(a, 0)), (cu::max(a, 0)));
ONLY_THE_FIRST((cu::sum(a, {.axis = {0, 1}})), (cu::sum(a, {0, 1})));
ONLY_THE_FIRST((a(1)), (a(1.5)));
ONLY_THE_FIRST((a(1)), (a(true)));

// Functions outside their domain.
ONLY_THE_FIRST((n & n), (a & a));
ONLY_THE_FIRST((n << 1), (a << 1));
ONLY_THE_FIRST((z == z), (z < z));
ONLY_THE_FIRST((cu::sum(z)), (cu::max(z)));
ONLY_THE_FIRST((exp(z)), (erf(z)));
ONLY_THE_FIRST((!(a > 0)), (-(a > 0)));

}  // namespace
