// Replaces the common part of <tuple>, and the pair of <utility>.
#pragma once

#include "device/language/standard_types.cuh"

namespace std {

// clang-format off
template <class A, class B> struct pair {
  constexpr pair() : first(), second() {}
  constexpr pair(const A& a, const B& b) : first(a), second(b) {}

  A first;
  B second;

  template <class C, class D> constexpr operator pair<C, D>() const { return {C(first), D(second)}; }
};
template <class A, class B> pair(A, B) -> pair<A, B>;
template <class A, class B> constexpr pair<A, B> make_pair(A a, B b) { return {a, b}; }

template <size_t Position, class A, class B> constexpr auto& get(pair<A, B>& both) {
  if constexpr (Position == 0) return both.first; else return both.second;
}
template <size_t Position, class A, class B> constexpr auto& get(const pair<A, B>& both) {
  if constexpr (Position == 0) return both.first; else return both.second;
}

template <class... T> struct tuple {
  constexpr void __assign(const tuple&) {}
};
template <class First, class... Rest> struct tuple<First, Rest...> {
  constexpr tuple() : __first() {}
  constexpr tuple(const tuple&) = default;
  constexpr tuple(const First& first, const Rest&... rest) : __first(first), __rest(rest...) {}
  template <class Head, class... Tail> requires(sizeof...(Tail) == sizeof...(Rest))
  constexpr tuple(const tuple<Head, Tail...>& other) : __first(other.__first), __rest(other.__rest) {}

  // Element by element, so that `tie` writes through its references.
  constexpr tuple& operator=(const tuple& other) { return __assign(other), *this; }
  template <class... T> constexpr tuple& operator=(const tuple<T...>& other) { return __assign(other), *this; }
  template <class A, class B> constexpr tuple& operator=(const pair<A, B>& other) {
    return *this = tuple<A, B>(other.first, other.second);
  }
  template <class Other> constexpr void __assign(const Other& other) {
    __first = other.__first;
    __rest.__assign(other.__rest);
  }

  First __first;
  tuple<Rest...> __rest;
};
template <class... T> tuple(T...) -> tuple<T...>;
template <class... T> constexpr tuple<T...> make_tuple(T... values) { return {values...}; }
template <class... T> constexpr tuple<T&...> tie(T&... values) { return {values...}; }

template <size_t Position, class Tuple> constexpr auto& __element(Tuple& all) {
  if constexpr (Position == 0) return all.__first; else return __element<Position - 1>(all.__rest);
}
template <size_t Position, class... T> constexpr auto& get(tuple<T...>& all) { return __element<Position>(all); }
template <size_t Position, class... T> constexpr auto& get(const tuple<T...>& all) { return __element<Position>(all); }

template <class... T> struct tuple_size;
template <size_t Position, class... T> struct tuple_element;
template <class... T> struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class... T> struct tuple_size<const tuple<T...>> : tuple_size<tuple<T...>> {};
template <class First, class... Rest> struct tuple_element<0, tuple<First, Rest...>> : type_identity<First> {};
template <size_t Position, class First, class... Rest>
struct tuple_element<Position, tuple<First, Rest...>> : tuple_element<Position - 1, tuple<Rest...>> {};
template <size_t Position, class... T>
struct tuple_element<Position, const tuple<T...>> : type_identity<const typename tuple_element<Position, tuple<T...>>::type> {};
template <size_t Position, class... T>
constexpr typename tuple_element<Position, tuple<T...>>::type&& get(tuple<T...>&& all) {
  return static_cast<typename tuple_element<Position, tuple<T...>>::type&&>(__element<Position>(all));
}
// clang-format on

}  // namespace std
