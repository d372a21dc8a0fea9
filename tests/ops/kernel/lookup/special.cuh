#pragma once

#include "generic.cuh"

template <>
struct lookup_scale<float> {
  static constexpr uint value = 2;
};
