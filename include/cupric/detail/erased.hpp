// Type erasure that spares users' builds <functional>, <memory> and most of <chrono>.
#pragma once

#include <type_traits>
#include <utility>

#if __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif

namespace cupric::detail {

/// Refers to something to call while the caller waits.
class action_ref {
 public:
  template <class Action>
  explicit action_ref(Action& action)
      : action_(&action), call_([](void* erased) { (*static_cast<Action*>(erased))(); }) {}

  void operator()() const { call_(action_); }

 private:
  void* action_;
  void (*call_)(void*);
};

/// Owns an object of any type, only to destroy it at the right time.
class any_owner {
 public:
  any_owner() = default;
  template <class Object, class Kept = std::decay_t<Object>>
    requires(!std::is_same_v<Kept, any_owner>)
  any_owner(Object&& object)
      : object_(new Kept(std::forward<Object>(object))),
        destroy_([](void* erased) { delete static_cast<Kept*>(erased); }) {}
  any_owner(any_owner&& other) noexcept : object_(other.object_), destroy_(other.destroy_) {
    other.object_ = nullptr;
  }
  any_owner& operator=(any_owner&& other) noexcept {
    any_owner taken(std::move(other));
    const any_owner former(std::move(*this));
    object_ = taken.object_;
    destroy_ = taken.destroy_;
    taken.object_ = nullptr;
    return *this;
  }
  ~any_owner() {
    if (object_) destroy_(object_);
  }

  void* get() const { return object_; }

 private:
  void* object_ = nullptr;
  void (*destroy_)(void*) = nullptr;
};

}  // namespace cupric::detail
