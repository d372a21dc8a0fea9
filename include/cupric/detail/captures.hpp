// What a lambda captures, and what `adapt` puts in a struct: how it is stored, and how device code gets it.
#pragma once

#include <array>
#include <cstring>

#include "cupric/array.hpp"
#include "cupric/detail/bound_resource.hpp"
#include "cupric/detail/type_facts.hpp"
#include "cupric/kernel/any_span.hpp"

// `adapt` takes a member that is a built-in array element by element.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"

namespace cupric {

template <class Struct, class... Members>
class adapted;

namespace detail {

/// One capture. The members of a struct follow it.
struct capture_part {
  /// A `resource` is a value, with an array that is only kept alive and in order.
  enum class form : std::uint8_t { value, array, resource, structure };

  constexpr bool holds_value() const { return kind == form::value || kind == form::resource; }
  constexpr bool holds_array() const { return kind == form::array || kind == form::resource; }

  form kind = form::value;
  /// Of the value, the elements or the struct.
  type_facts type;
  /// If the value or the elements are numbers.
  dtype number = dtype::none;
  /// For an array: it is an expression.
  bool is_const = false;
  int members = 0;
  /// The value or an element may have a pointer in it.
  bool may_point = false;
};

struct captured_array {
  /// A variable like the user's own, since closures can be assigned and swapped too.
  binding array;
  bool writes = false;
};

/// Each value starts at a multiple of this.
inline constexpr std::size_t capture_alignment = 16;
constexpr std::size_t captured_size(std::size_t bytes) {
  return (bytes + capture_alignment - 1) / capture_alignment * capture_alignment;
}

struct captures_view {
  std::span<const capture_part> parts;
  std::span<const captured_array> arrays;
  std::span<const std::byte> values;
};

/// Reads captures as the library packs them for a call. The first of `arguments` points to the values, which
/// are followed for each array by the offset of its index 0, its rank and its axes. The others point to the
/// arrays' addresses.
class capture_reader {
 public:
  capture_reader(const void* const* arguments, std::size_t value_bytes)
      : addresses_(arguments + 1),
        values_(static_cast<const std::byte*>(arguments[0])),
        layouts_(reinterpret_cast<const int64*>(values_ + value_bytes)) {}

  template <class T>
  T value() {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are values too
    constexpr std::size_t bytes = captured_size(sizeof(T));
    values_ += bytes;
    return *reinterpret_cast<const T*>(values_ - bytes);
  }

  template <class T>
  any_span<T> array() {
    const int64* const own = layouts_;
    layouts_ += 2 + 2 * own[1];
    return {static_cast<T*>(*static_cast<void* const*>(*addresses_++)) + own[0], static_cast<int>(own[1]),
            reinterpret_cast<const axis_layout*>(own + 2)};
  }

 private:
  const void* const* addresses_;
  const std::byte* values_;
  const int64* layouts_;
};

struct capture_writer {
  template <class T>
  void add_value(const T& value) {
    std::memcpy(values, &value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): pointers are values too
    values += captured_size(sizeof(T));      // NOLINT(bugprone-sizeof-expression)
  }

  captured_array* arrays;
  std::byte* values;
};

/// The operand's own node, with a selection resolved.
CUPRIC_API handle captured_operand(const argument& x);

struct any_member {
  template <class Member>
  operator Member() const;
};

/// False only for a number, and for an aggregate of up to 32 numbers.
template <class T, class... Numbers>
constexpr bool may_point() {
  if constexpr (alignof(T) < alignof(void*) || number<T> || !std::is_aggregate_v<T>) {
    return alignof(T) >= alignof(void*) && !number<T>;
  } else if constexpr (sizeof...(Numbers) < 32 && requires { T{Numbers()..., field_probe()}; }) {
    return may_point<T, Numbers..., field_probe>();
  } else {
    return std::is_union_v<T> || requires { T{Numbers()..., any_member()}; };
  }
}

// A form says how one kind of capture is described, stored and read back as `type`.

template <class T>
struct value_form {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= capture_alignment,
                "device code takes arrays, textures, the result of adapt, and trivially copyable values: "
                "copy a host container with cupric::from_host, and take a pair apart");
  static_assert(!std::is_array_v<T>,
                "a built-in array cannot be copied to device code: make it a std::array");
  using type = T;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are values too
  static constexpr std::size_t parts = 1, arrays = 0, bytes = captured_size(sizeof(T));

  static constexpr void describe(capture_part*& out) {
    *out++ = {capture_part::form::value, facts_about<T>(), dtype_of<T>, false, 0, may_point<T>()};
  }
  static void write(capture_writer& out, const T& value) { out.add_value(value); }
  static T read(capture_reader& in) { return in.value<T>(); }
};

template <class T>
struct array_form {
  using type = any_span<T>;
  static constexpr std::size_t parts = 1, arrays = 1, bytes = 0;

  static constexpr void describe(capture_part*& out) {
    *out++ = {capture_part::form::array,
              facts_about<T>(),
              dtype_of<std::remove_const_t<T>>,
              std::is_const_v<T>,
              0,
              may_point<std::remove_const_t<T>>()};
  }
  template <class X>
  static void write(capture_writer& out, X&& x) {
    *out.arrays++ = {captured_operand(CUPRIC_PASS(x)), !std::is_const_v<T>};
  }
  static type read(capture_reader& in) { return in.array<T>(); }
};

template <class X>
concept has_resource = requires(const X& x) { bound_resource(x.resource()); };

struct resource_form {
  using type = unsigned long long;
  static constexpr std::size_t parts = 1, arrays = 1, bytes = captured_size(sizeof(type));

  static constexpr void describe(capture_part*& out) {
    *out++ = {capture_part::form::resource, facts_about<type>()};
  }
  static void write(capture_writer& out, const has_resource auto& x) {
    bound_resource bound = x.resource();
    *out.arrays++ = {std::move(bound.owner), bound.writes};
    out.add_value(bound.value);
  }
  // A template, so that only a program with textures instantiates these.
  static type read(auto& in) { return in.template array<std::byte>(), in.template value<type>(); }
};

/// Unlike a call's, the arguments of a braced constructor are evaluated from left to right.
struct call_in_order {
  template <class Use, class... T>
  call_in_order(Use& use, const T&... values) {
    use(values...);
  }
};

template <class... Forms>
struct captures {
  static constexpr std::size_t part_count = (Forms::parts + ... + 0), array_count = (Forms::arrays + ... + 0),
                               bytes = (Forms::bytes + ... + 0);
  static constexpr std::array<capture_part, part_count> parts = [] {
    std::array<capture_part, part_count> all{};
    [[maybe_unused]] capture_part* next = all.data();
    (Forms::describe(next), ...);
    return all;
  }();

  template <class... X>
  constexpr explicit captures(std::in_place_t, X&&... x) {
    [[maybe_unused]] capture_writer out{arrays.data(), values.data()};
    (Forms::write(out, std::forward<X>(x)), ...);
  }

  captures_view view() const { return {parts, arrays, values}; }

  /// Calls `use` with what device code sees of each.
  template <class Use>
  static void unpack([[maybe_unused]] const void* const* arguments, Use&& use) {
    if constexpr (sizeof...(Forms) == 0) {
      use();
    } else {
      capture_reader in(arguments, bytes);
      call_in_order{use, Forms::read(in)...};
    }
  }

  std::array<captured_array, array_count> arrays{};
  alignas(capture_alignment) std::array<std::byte, bytes> values{};
};

template <class Struct, class... Members>
struct struct_form {
  using type = Struct;
  using stored = captures<Members...>;
  static constexpr std::size_t parts = 1 + stored::part_count, arrays = stored::array_count,
                               bytes = stored::bytes;

  static constexpr void describe(capture_part*& out) {
    *out++ = {capture_part::form::structure, facts_about<Struct>(), dtype::none, false, sizeof...(Members)};
    (Members::describe(out), ...);
  }
  static void write(capture_writer& out, const adapted<Struct, Members...>& x) {
    for (const captured_array& each : x.members_.arrays) *out.arrays++ = each;
    for (const std::byte each : x.members_.values) *out.values++ = each;
  }
  static Struct read([[maybe_unused]] capture_reader& in) { return Struct{as_member(Members::read(in))...}; }
};

template <class X>
struct form_for {
  using type = value_form<X>;
};
template <operand X>
struct form_for<X> {
  using type = array_form<std::conditional_t<stored_operand<X>, element_t<X>, const element_t<X>>>;
};
template <has_resource X>
struct form_for<X> {
  using type = resource_form;
};
template <class Struct, class... Members>
struct form_for<adapted<Struct, Members...>> {
  using type = struct_form<Struct, Members...>;
};

/// Whether it is a texture, or what `adapt` gives.
template <class X>
inline constexpr bool has_members = has_resource<X>;
template <class Struct, class... Members>
inline constexpr bool has_members<adapted<Struct, Members...>> = true;

template <class X>
using form_of = typename form_for<std::remove_cvref_t<X>>::type;
/// What a capture of type `X` is inside device code.
template <class X>
using captured_t = typename form_of<X>::type;

}  // namespace detail
}  // namespace cupric

#pragma GCC diagnostic pop
