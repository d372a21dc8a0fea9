// CUDA's vector types, with its alignments.
#pragma once

#define CUPRIC_VECTORS(name, T)                                                 \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  constexpr name##1 make_##name##1(T x) { return {x}; }                         \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

CUPRIC_VECTORS(char, signed char)
CUPRIC_VECTORS(uchar, unsigned char)
CUPRIC_VECTORS(short, short)
CUPRIC_VECTORS(ushort, unsigned short)
CUPRIC_VECTORS(int, int)
CUPRIC_VECTORS(uint, unsigned)
CUPRIC_VECTORS(long, long)
CUPRIC_VECTORS(ulong, unsigned long)
CUPRIC_VECTORS(longlong, long long)
CUPRIC_VECTORS(ulonglong, unsigned long long)
CUPRIC_VECTORS(float, float)
CUPRIC_VECTORS(double, double)
#undef CUPRIC_VECTORS

struct dim3 {
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }

  unsigned x, y, z;
};
