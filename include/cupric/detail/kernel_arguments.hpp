// Describing a kernel to the library, and checking its arguments against its parameters.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "cupric/detail/captures.hpp"
#include "cupric/detail/device_source.hpp"

namespace cupric::detail {

/// In bytes, on any card.
inline constexpr std::size_t largest_kernel_parameters = 4096;
inline constexpr std::size_t max_kernel_parameters = 256;

struct kernel_parameter {
  enum class form : std::uint8_t { value, pointer, span };
  form passed_as = form::value;
  bool writes = false;
  int rank = 0;
  /// Of the value, or of the elements.
  type_facts type;
};

/// Blocks that are side by side along x.
struct block_row {
  unsigned first, end;
};

struct row_position {
  /// `blockIdx.x * blockDim.x + threadIdx.x`
  int column;
  unsigned block;
};

/// Each runs the threads of a row up to the column `end`, and gives where it stopped.
struct row_loops {
  row_position (*anywhere)(row_position at, int end, void* const* arguments);
  /// For threads that are far from the spans' ends. It runs none if the row is near an edge, and may be null.
  row_position (*in_interior)(row_position at, int end, void* const* arguments);
  /// Of those spans' last axes.
  int64 least_extent;
};

CUPRIC_API void run_along_rows(const row_loops& loops, void* const* arguments, block_row blocks);

/// A kernel as the host's compiler built it. Both are given the address of each argument.
struct cpu_kernel {
  /// Runs the thread at `threadIdx`. It may go on to later ones, as `thread_loop` does. Null under
  /// nvcc.
  void (*run_threads)(void* const* arguments) = nullptr;
  /// As `row_loop` does. It may be null.
  bool (*run_rows)(void* const* arguments, block_row blocks) = nullptr;
  /// False for `for_each`, whose calls belong to no warp or block.
  bool may_cooperate = true;
};

struct kernel_description {
  device_name name;
  /// Of the kernel's address.
  const std::type_info* signature;
  const kernel_parameter* parameters;
  int parameter_count;
  cpu_kernel on_cpu;
  /// What the library has worked out about it.
  void* state = nullptr;
};

/// A value that has arrays in it, and so is put together once they are ready.
struct adapted_argument {
  captures_view members;
  /// Takes the members as a `capture_reader` does.
  void (*assemble)(void* value, const void* const* members);
  void* value;
};

/// An array or expression, the bytes of a value, or else a struct of arrays or a texture.
struct kernel_argument {
  argument operand = scalar();
  const void* value = nullptr;
  const adapted_argument* adapted = nullptr;
};

template <class Parameter>
struct parameter_traits {
  static constexpr kernel_parameter description{.type = facts_about<Parameter>()};
};

template <class T>
struct parameter_traits<T*> {
  using element = T;
  static constexpr kernel_parameter description{kernel_parameter::form::pointer, !std::is_const_v<T>, 0,
                                                facts_about<T>()};
};

template <class T, int Rank>
struct parameter_traits<span<T, Rank>> {
  using element = T;
  static constexpr kernel_parameter description{kernel_parameter::form::span, !std::is_const_v<T>, Rank,
                                                facts_about<T>()};
};

namespace cpu {
namespace {

/// cpu_language/ defines these. `Positions` counts the parameters.
template <auto Kernel, class Positions, class... Parameters>
class thread_loop;
template <auto Kernel, class Positions, class... Parameters>
class row_loop;

}  // namespace
}  // namespace cpu

template <class... Parameters>
const auto& parameter_list() {
  static_assert(!(std::is_reference_v<Parameters> || ...),
                "a kernel cannot take a reference: take a value, a span or a pointer");
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is meant
  constexpr std::size_t bytes = (sizeof(Parameters) + ... + 0);
  static_assert(sizeof...(Parameters) <= max_kernel_parameters && bytes <= largest_kernel_parameters,
                "a kernel takes at most 256 parameters, of 4,096 bytes in all: pass large ones in an array");
  static constexpr std::array<kernel_parameter, sizeof...(Parameters)> parameters{
      parameter_traits<Parameters>::description...};
  return parameters;
}

template <auto Kernel, class Result, class... Parameters>
static kernel_description& describe_kernel(Result (*)(Parameters...)) {
  static_assert(std::is_void_v<Result>, "a kernel returns void");
  static kernel_description description{{&typeid(name_tag<Kernel>), this_unit},
                                        &typeid(void (*)(Parameters...)),
                                        parameter_list<Parameters...>().data(),
                                        sizeof...(Parameters),
#ifdef __CUDACC__
                                        {}};
#else
                                        {cpu::thread_loop<Kernel, std::index_sequence_for<Parameters...>,
                                                          Parameters...>::run,
                                         cpu::row_loop<Kernel, std::index_sequence_for<Parameters...>,
                                                       Parameters...>::run}};
#endif
  return description;
}

/// Throws if the number is out of range for that type.
CUPRIC_API void encode_number(const scalar& value, dtype type, void* element);

/// A scalar as a parameter of type `T`, by the rules for scalars beside arrays.
template <class T, class Given>
T scalar_as(const Given& given) {
  if constexpr (number<T> && number<Given> && !std::is_same_v<T, Given>) {
    static_assert(fits<Given, T>, "this scalar would lose its fraction or its imaginary part: cast it");
    T value;
    encode_number(given, dtype_of<T>, &value);
    return value;
  } else {
    static_assert(std::is_convertible_v<const Given&, T>,
                  "this argument does not convert to its parameter's type");
    return given;
  }
}

template <class Parameter, class X>
struct bound_operand {
  kernel_argument get() const {
    static_assert(
        requires { typename parameter_traits<Parameter>::element; },
        "an array needs a parameter that is a span or a pointer");
    using wanted = typename parameter_traits<Parameter>::element;
    static_assert(std::is_void_v<wanted> || same_element<std::remove_cv_t<wanted>, element_t<X>>,
                  "the array's element type differs from the parameter's: convert it with cupric::astype");
    static_assert(std::is_const_v<wanted> || stored_operand<X>,
                  "an expr is read-only: give the parameter const elements, or store the value in an array");
    return {.operand = access::pass(std::forward<X>(x))};
  }
  X&& x;
};

template <class Parameter>
struct bound_value {
  static_assert(copied_as_bytes<Parameter>, "a kernel's parameters must be trivially copyable");
  kernel_argument get() const { return {.value = &value}; }
  Parameter value;
};

template <class Parameter, class Form>
struct bound_adapted {
  static_assert(
      std::is_same_v<Parameter, typename Form::type>,
      "this argument is another struct than the parameter, or a texture for what is no texture object");

  static void assemble(void* value, const void* const* members) {
    captures<Form>::unpack(members, [&](const Parameter& made) { std::memcpy(value, &made, sizeof made); });
  }
  kernel_argument get() { return {.adapted = &(described = {members.view(), assemble, value.data()})}; }

  captures<Form> members;
  alignas(Parameter) std::array<std::byte, sizeof(Parameter)> value = {};
  adapted_argument described = {};
};

/// Holds an argument until the end of the statement that launches.
template <class Parameter, class X>
auto bound(X&& x) {
  if constexpr (operand<X>) {
    return bound_operand<Parameter, X>{std::forward<X>(x)};
  } else if constexpr (has_members<std::remove_cvref_t<X>>) {
    return bound_adapted<Parameter, form_of<X>>{captures<form_of<X>>(std::in_place, x)};
  } else {
    static_assert(!std::is_array_v<std::remove_reference_t<X>>,
                  "a kernel cannot read a host array: copy it with cupric::from_host");
    return bound_value<Parameter>{scalar_as<Parameter>(x)};
  }
}

}  // namespace cupric::detail
