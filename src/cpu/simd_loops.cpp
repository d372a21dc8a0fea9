// Built once for each instruction set, with CUPRIC_ADD_LOOPS naming its entry point. Everything that it
// calls must be inlined or have internal linkage, or the linker could mix the builds up.
#include <sleef.h>
#ifdef __F16C__
#include <immintrin.h>
#endif

#include "cpu/formula_type.hpp"
#include "cpu/loops.hpp"
#include "device/math/complex_functions.cuh"
#include "device/math/reducers.cuh"

#if defined(__AVX512F__)
#define CUPRIC_VECTOR_BYTES 64
#define CUPRIC_SLEEF_FLOAT(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#define CUPRIC_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#elif defined(__AVX2__)
#define CUPRIC_VECTOR_BYTES 32
#define CUPRIC_SLEEF_FLOAT(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#define CUPRIC_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#else
#define CUPRIC_VECTOR_BYTES 16
#define CUPRIC_SLEEF_FLOAT(name, accuracy) Sleef_##name##f4_##accuracy
#define CUPRIC_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d2_##accuracy
#endif

namespace cupric::detail::cpu {
namespace {

#ifdef CUPRIC_BASELINE_LOOPS
constexpr bool is_baseline = true;
#else
constexpr bool is_baseline = false;
#endif

/// Complex numbers gain little from wider vectors, and g++ 12 fuses their products even when told not to.
/// The widest vectors pay only where arithmetic, not memory, sets the pace.
constexpr bool has_loops(dtype type) {
  return is_baseline || (CUPRIC_VECTOR_BYTES < 64 ? !is_complex(type) : kind_of(type) == kind::real);
}

/// Bytes vectorise better than bools, and any value of theirs is valid.
template <class T>
using in_memory = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

template <class Function, class T, std::size_t... Input>
void formula_loop(void* out, const void* const* in, int count) {
  using result = decltype(Function::apply((static_cast<void>(Input), T())...));
  auto* results = static_cast<in_memory<result>*>(out);
  const in_memory<T>* const inputs[] = {static_cast<const in_memory<T>*>(in[Input])...};
#pragma omp simd
  for (int k = 0; k < count; ++k) results[k] = Function::apply(static_cast<T>(inputs[Input][k])...);
}

template <class T>
void select_loop(void* out, const void* const* in, int count) {
  const auto* conditions = static_cast<const unsigned char*>(in[0]);
  const auto *if_true = static_cast<const T*>(in[1]), *if_false = static_cast<const T*>(in[2]);
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const T a = if_true[k], b = if_false[k];
    static_cast<T*>(out)[k] = conditions[k] ? a : b;
  }
}

template <class To>
struct conversion {
  template <class From>
  static CUPRIC_INLINE To apply(From value) {
    return math::converted<To>(value);
  }
};

#ifdef __F16C__
constexpr int halves_at_once = 8;

void widen_halves(void* out, const void* const* in, int count) {
  const auto* halves = static_cast<const half*>(in[0]);
  auto* floats = static_cast<float*>(out);
  int k = 0;
  for (; k + halves_at_once <= count; k += halves_at_once)
    _mm256_storeu_ps(floats + k,
                     _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves + k))));
  for (; k < count; ++k) floats[k] = halves[k];
}

void narrow_to_halves(void* out, const void* const* in, int count) {
  const auto* floats = static_cast<const float*>(in[0]);
  auto* halves = static_cast<half*>(out);
  int k = 0;
  for (; k + halves_at_once <= count; k += halves_at_once) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(halves + k),
                     _mm256_cvtps_ph(_mm256_loadu_ps(floats + k), _MM_FROUND_TO_NEAREST_INT));
  }
  for (; k < count; ++k) halves[k] = half(floats[k]);
}
#endif

template <class Reducer>
struct combination {
  static CUPRIC_INLINE auto apply(typename Reducer::value a, typename Reducer::value b) {
    return Reducer::combine(a, b);
  }
};

template <class T>
void locate(void* out, const void* best, const void* tile, const std::int64_t* positions, int height,
            int width) {
  const auto* values = static_cast<const in_memory<T>*>(tile);
  for (int column = 0; column < width; ++column) {
    const T wanted = static_cast<const in_memory<T>*>(best)[column];
    const int last = (height - 1) * width + column;
    int at = column;
    for (constexpr int stretch = 64; width == 1 && at + stretch <= last; at += stretch) {
      int matches = 0;
#pragma omp simd reduction(+ : matches)
      for (int k = 0; k < stretch; ++k)
        matches += (static_cast<T>(values[at + k]) == wanted) | math::is_nan(values[at + k]);
      if (matches > 0) break;
    }
    // If there is a NaN, it is the best.
    while (at < last && static_cast<T>(values[at]) != wanted && !math::is_nan(values[at])) at += width;
    static_cast<math::located<T, std::int64_t>*>(out)[column] = {wanted, positions[at]};
  }
}

/// In many totals side by side, which then meet in pairs.
template <class Reducer>
void total_of_run(void* out, const void* in, int count) {
  using T = typename Reducer::value;
  constexpr int side_by_side = shortest_run;
  const T* values = static_cast<const T*>(in);
  T totals[side_by_side];
  const int rest = count % side_by_side;
  const T* last = values + count - side_by_side;
#pragma omp simd
  for (int k = 0; k < side_by_side; ++k) {
    const T value = last[k];
    totals[k] = k >= side_by_side - rest ? value : Reducer::identity();
  }
  for (; values <= last; values += side_by_side) {
#pragma omp simd
    for (int k = 0; k < side_by_side; ++k) totals[k] = Reducer::combine(totals[k], values[k]);
  }
#pragma GCC unroll 5
  for (int half = side_by_side / 2; half > 0; half /= 2) {
#pragma omp simd
    for (int k = 0; k < half; ++k) totals[k] = Reducer::combine(totals[k], totals[k + half]);
  }
  *static_cast<T*>(out) = totals[0];
}

/// In short runs, which keeps rounding errors small and lets the processor overlap them.
template <class Reducer>
void scan_elements(void* out, const void* in, int count, int stride) {
  using T = typename Reducer::value;
  constexpr int run_length = 16;
  T before = Reducer::identity();
  for (int first = 0; first < count; first += run_length) {
    T run = Reducer::identity();
    for (int k = first; k < count && k < first + run_length; ++k) {
      run = Reducer::combine(run, static_cast<const in_memory<T>*>(in)[k * stride]);
      static_cast<in_memory<T>*>(out)[k * stride] = first == 0 ? run : Reducer::combine(before, run);
    }
    before = first == 0 ? run : Reducer::combine(before, run);
  }
}

/// Neighbouring elements share a block, so each is computed once.
template <int Bits>
void philox_loop(void* out, const void* const* in, int count) {
  const auto* const* words = reinterpret_cast<const std::uint64_t* const*>(in);
  philox_block block{};
  std::uint64_t stream = 0, seed = 0;
  for (int k = 0; k < count; ++k) {
    const std::uint64_t element = words[0][k], wanted = words[1][k] + element / (128 / Bits);
    if (k == 0 || wanted != stream || words[2][k] != seed)
      block = philox_at(stream = wanted, 0, seed = words[2][k]);
    static_cast<std::uint64_t*>(out)[k] = math::part_of<Bits>(block, element);
  }
}

/// SLEEF's function for a row of the table, if it has one.
template <class Function>
struct sleef {
  static constexpr bool exists = false;
};

template <class T>
struct vector_of {
  using type __attribute__((vector_size(CUPRIC_VECTOR_BYTES))) = T;
};

#define CUPRIC_SLEEF_ROW(name, accuracy)                                    \
  template <>                                                               \
  struct sleef<math::name##_op> {                                           \
    static constexpr bool exists = true;                                    \
    static CUPRIC_INLINE auto apply(vector_of<float>::type a, auto... b) {  \
      return CUPRIC_SLEEF_FLOAT(name, accuracy)(a, b...);                   \
    }                                                                       \
    static CUPRIC_INLINE auto apply(vector_of<double>::type a, auto... b) { \
      return CUPRIC_SLEEF_DOUBLE(name, accuracy)(a, b...);                  \
    }                                                                       \
  };
#define CUPRIC_SLEEF_none(name)
#define CUPRIC_SLEEF_u05(name) CUPRIC_SLEEF_ROW(name, u05)
#define CUPRIC_SLEEF_u10(name) CUPRIC_SLEEF_ROW(name, u10)
#define CUPRIC_SLEEF_u15(name) CUPRIC_SLEEF_ROW(name, u15)
#define CUPRIC_SLEEF_u35(name) CUPRIC_SLEEF_ROW(name, u35)
#define CUPRIC_ROW(name, arity, domain, result, cost, accuracy, ...) CUPRIC_SLEEF_##accuracy(name)
CUPRIC_OPERATIONS(CUPRIC_ROW)
#undef CUPRIC_ROW

template <class Function, class... Listed>
constexpr bool is_one_of = (std::is_same_v<Function, Listed> || ...);

/// SLEEF gives up on these for large arguments whose results are still finite.
template <class Function>
constexpr bool overflows_early = is_one_of<Function, math::sinh_op, math::cosh_op, math::asinh_op,
                                           math::acosh_op, math::log1p_op, math::pow_op>;

template <class Function, class T, std::size_t... Input>
void sleef_loop(void* out, const void* const* in, int count) {
  using vector = typename vector_of<T>::type;
  constexpr int lanes = sizeof(vector) / sizeof(T);
  if constexpr (std::is_same_v<Function, math::pow_op>) {
    int squares = 0;
    for (int k = 0; k < count; ++k) squares += static_cast<const T*>(in[1])[k] == 2;
    if (squares == count) return formula_loop<math::square_op, T, 0>(out, in, count);
  }
  const auto run = [&](int first, int used) __attribute__((always_inline)) {
    vector inputs[sizeof...(Input)] = {};
    (__builtin_memcpy(&inputs[Input], static_cast<const T*>(in[Input]) + first, used * sizeof(T)), ...);
    vector results = sleef<Function>::apply(inputs[Input]...);
    if constexpr (overflows_early<Function>) {
      for (int k = 0; k < used; ++k) {
        if (!math::is_finite(results[k])) results[k] = Function::apply(inputs[Input][k]...);
      }
    }
    __builtin_memcpy(static_cast<T*>(out) + first, &results, used * sizeof(T));
  };
  int first = 0;
  for (; first + lanes <= count; first += lanes) run(first, lanes);
  if (first < count) run(first, count - first);
}

template <class Visitor>
CUPRIC_INLINE void for_each_type(Visitor visitor) {
#define CUPRIC_ROW(name, ...) \
  if constexpr (has_loops(dtype::name)) visitor.template operator()<dtype::name>();
  CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)
#undef CUPRIC_ROW
}

template <operation Op, class Function, std::size_t... Input>
void add_operation(loop_table& table, std::index_sequence<Input...>) {
  for_each_type([&]<dtype Type>() {
    using T = formula_type<Type>;
    loop& entry = table.apply[static_cast<int>(Op)][static_cast<int>(Type)];
    if constexpr (operand_type(Op, Type) != Type ||
                  (is_short_float(Type) && !facts_of(Op).takes.keeps_short_floats)) {
      entry = nullptr;
    } else if constexpr (Op == operation::random_word || Op == operation::random_pair) {
      entry = philox_loop<(Op == operation::random_word ? 32 : 64)>;
    } else if constexpr (sleef<Function>::exists && math::real_type<T>) {
      entry = sleef_loop<Function, T, Input...>;
    } else {
      entry = formula_loop<Function, T, Input...>;
    }
  });
}

template <dtype Type>
void add_type(loop_table& table) {
  using T = formula_type<Type>;
  constexpr int index = static_cast<int>(Type);
  for_each_type([&]<dtype To>() {
    if constexpr (To != Type)
      table.convert[index][static_cast<int>(To)] = formula_loop<conversion<formula_type<To>>, T, 0>;
  });
  table.select[index] = select_loop<in_memory<std::conditional_t<is_short_float(Type), std::uint16_t, T>>>;
  if constexpr (Type != dtype::boolean && !is_complex(Type) && !is_short_float(Type)) {
    table.total[static_cast<int>(reduction::sum)][index] = total_of_run<math::sum_of<T>>;
    table.total[static_cast<int>(reduction::min)][index] = total_of_run<math::min_of<T>>;
    table.total[static_cast<int>(reduction::max)][index] = total_of_run<math::max_of<T>>;
  }
  if constexpr (is_baseline && !is_short_float(Type)) {
    table.scan[static_cast<int>(reduction::sum)][index] = scan_elements<math::sum_of<T>>;
    table.scan[static_cast<int>(reduction::prod)][index] = scan_elements<math::prod_of<T>>;
  }
  if constexpr (is_baseline && !is_complex(Type) && !is_short_float(Type)) {
    table.scan[static_cast<int>(reduction::min)][index] = scan_elements<math::min_of<T>>;
    table.scan[static_cast<int>(reduction::max)][index] = scan_elements<math::max_of<T>>;
    using least = math::position_of<math::min_of<T>, std::int64_t>;
    using greatest = math::position_of<math::max_of<T>, std::int64_t>;
    table.extremes[index] = {locate<T>, formula_loop<combination<least>, typename least::value, 0, 1>,
                             formula_loop<combination<greatest>, typename greatest::value, 0, 1>};
  }
}

}  // namespace

void CUPRIC_ADD_LOOPS(loop_table& table) {
#define CUPRIC_ROW(name, arity, ...) \
  add_operation<operation::name, math::name##_op>(table, std::make_index_sequence<arity>());
  CUPRIC_OPERATIONS(CUPRIC_ROW)
#undef CUPRIC_ROW
  for_each_type([&]<dtype Type>() { add_type<Type>(table); });
#ifdef __F16C__
  constexpr int narrow = static_cast<int>(dtype::float16), wide = static_cast<int>(dtype::float32);
  table.convert[narrow][wide] = widen_halves;
  table.convert[wide][narrow] = narrow_to_halves;
#endif
}

}  // namespace cupric::detail::cpu
