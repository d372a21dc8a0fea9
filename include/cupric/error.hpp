#pragma once

#include <stdexcept>

#include "cupric/detail/api.hpp"

namespace cupric {

/// The base of every exception that cupric throws.
class CUPRIC_API error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, axis or size that the operation cannot take.
class CUPRIC_API shape_error : public error {
 public:
  using error::error;
};

/// An index outside its array.
class CUPRIC_API index_error : public error {
 public:
  using error::error;
};

/// A singular or indefinite matrix, or an iteration that does not converge.
class CUPRIC_API linalg_error : public error {
 public:
  using error::error;
};

/// The device has no room, even with the pool emptied. Existing arrays are intact.
class CUPRIC_API out_of_memory : public error {
 public:
  using error::error;
};

/// NVRTC rejected device code.
class CUPRIC_API compile_error : public error {
 public:
  using error::error;
};

/// A kernel could not start, or failed while it ran.
class CUPRIC_API kernel_error : public error {
 public:
  using error::error;
};

/// The NVIDIA driver is missing, or refused a call.
class CUPRIC_API driver_error : public error {
 public:
  using error::error;
};

/// No CUDA toolkit on this machine can do what was asked.
class CUPRIC_API toolkit_error : public error {
 public:
  using error::error;
};

}  // namespace cupric
