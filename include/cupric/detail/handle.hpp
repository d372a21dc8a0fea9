// How the typed headers talk to the untyped library.
#pragma once

#include <cstdint>
#include <utility>

#include "cupric/detail/api.hpp"
#include "cupric/detail/dtype.hpp"

namespace cupric::detail {

struct node;
CUPRIC_API void retain(node* held) noexcept;
CUPRIC_API void release(node* held) noexcept;

/// Owns a node of an expression graph. A null one is an array of shape (0,).
class handle {
 public:
  handle() = default;
  /// Takes over a count that the caller has already made.
  explicit handle(node* counted) noexcept : node_(counted) {}
  handle(const handle& other) noexcept : node_(other.node_) {
    if (node_) retain(node_);
  }
  handle(handle&& other) noexcept : node_(other.release()) {}
  // Not one operator that takes a value: in a template, clang 14 never destroys the parameter of `x = {}`.
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies first.
  handle& operator=(const handle& other) noexcept { return *this = handle(other); }
  handle& operator=(handle&& other) noexcept {
    node* const taken = other.release();
    const handle former(node_);
    node_ = taken;
    return *this;
  }
  ~handle() {
    if (node_) detail::release(node_);
  }

  /// The caller takes over the count.
  node* release() {
    node* const held = node_;
    node_ = nullptr;
    return held;
  }
  node* get() const { return node_; }
  node* operator->() const { return node_; }
  node& operator*() const { return *node_; }

 private:
  node* node_ = nullptr;
};

/// How many threads are capturing. It is no `std::atomic`, whose header is slow to compile.
CUPRIC_API extern int running_captures;

/// The handle in a user's variable. A graph replays work but not assignments, so a capture watches these.
class CUPRIC_API binding : public handle {
 public:
  binding() = default;
  binding(handle value) noexcept : handle(std::move(value)) { note(use::bound); }
  binding(const binding& other);
  binding(binding&& other) noexcept { *this = std::move(other); }
  binding& operator=(const binding& other);
  binding& operator=(binding&& other) noexcept {
    other.note_read();
    handle value = std::move(static_cast<handle&>(other));
    other.note(use::bound);
    return *this = std::move(value);
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): every assignment must be seen.
  binding& operator=(handle value) noexcept {
    handle::operator=(std::move(value));
    note(use::bound);
    return *this;
  }
  ~binding() { note(use::destroyed); }

  /// Call it when the value is used.
  void note_read() const noexcept { note(use::read); }

 private:
  enum class use : std::uint8_t { read, bound, destroyed };

  void note(use kind) const noexcept {
    if (__atomic_load_n(&running_captures, __ATOMIC_RELAXED) != 0) tell_capture(kind);
  }
  void tell_capture(use kind) const noexcept;
};

/// A number of any type, without loss, or a struct that the caller keeps alive.
struct scalar {
  constexpr scalar() = default;
  template <number T>
  constexpr scalar(T value) : type(dtype_of<T>) {
    if constexpr (std::is_integral_v<T>) {
      bits = static_cast<std::uint64_t>(+value);
      real = static_cast<double>(value);
    } else if constexpr (is_complex(dtype_of<T>)) {
      real = value.real();
      imaginary = value.imag();
    } else {
      real = value;
    }
  }

  constexpr scalar(const void* object, dtype type) : type(type), object(object) {}

  dtype type = dtype::none;
  const void* object = nullptr;
  std::uint64_t bits = 0;
  double real = 0;
  double imaginary = 0;
};

/// One operand of a call. A temporary expression is given away, so that it does not count as live while
/// the rest of its statement runs.
struct argument {
  argument(const handle& source, dtype type, bool is_temporary = false)
      : kept(&source), type(type), is_temporary(is_temporary) {}
  argument(handle&& source, dtype type) : given(&source), type(type) {}
  argument(scalar value) : type(value.type), value(value) {}

  bool is_scalar() const { return kept == nullptr && given == nullptr; }
  /// The same operand, but not given away.
  argument lent() const { return given ? argument(*given, type) : *this; }

  const handle* kept = nullptr;
  handle* given = nullptr;
  dtype type;
  /// It is an array that has no name.
  bool is_temporary = false;
  scalar value;
};

}  // namespace cupric::detail
