// Handles for calling NVIDIA's libraries directly.
//
// Each is the calling thread's, for the current GPU, and is bound to the current stream when it is asked
// for. cupric's own calls use others, so any setting may be changed. Do not destroy one.
#pragma once

#include "cupric/detail/api.hpp"

struct cublasContext;
struct cusolverDnContext;
struct cusparseContext;

namespace cupric {

CUPRIC_API cublasContext* cublas_handle();
CUPRIC_API cusolverDnContext* cusolver_handle();
CUPRIC_API cusparseContext* cusparse_handle();

}  // namespace cupric
