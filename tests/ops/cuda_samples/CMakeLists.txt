file(GLOB device_files CONFIGURE_DEPENDS */*.cuh)
set_source_files_properties(sample.cpp PROPERTIES COMPILE_DEFINITIONS
                            "NVCC=\"${CUPRIC_NVCC}\";SAMPLES=\"${CMAKE_CURRENT_SOURCE_DIR}\"")

function(cupric_sample_tests name)
  add_executable(${name} sample.cpp ${ARGN})
  target_link_libraries(${name} PRIVATE cupric_test_support)
  target_precompile_headers(${name} PRIVATE sample.hpp)
  target_compile_options(${name} PRIVATE -O0 -UNDEBUG)
  # CUDA code mixes unsigned thread indices with signed sizes.
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -Wno-sign-compare)
  cupric_device_code(${name} ${device_files})
endfunction()

# These see none of the toolkit's headers, even where it has put them into /usr/local/include.
cupric_sample_tests(cuda_sample_tests samples.cpp llm.cpp sgemm.cpp libcudacxx.cpp bits.cpp cub.cpp halves.cpp)
if(EXISTS /usr/local/include/cuda_runtime.h AND NOT CMAKE_CROSSCOMPILING)
  set(folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(REMOVE_ITEM folders /usr/local/include)
  list(TRANSFORM folders PREPEND -isystem)
  target_compile_options(cuda_sample_tests PRIVATE -nostdinc ${folders})
endif()

# NVRTC takes seconds over these headers, so CUPRIC_VERIFY applies to only a few tests of each file.
set(verified Samples.BitonicSort:Llm.LayerNorm:Sgemm.Tensor*:Sgemm.Vec*:Sgemm.Pipeline:Cub.BlockSum:Halves.*:Intrinsics.*)
gtest_discover_tests(cuda_sample_tests TEST_FILTER ${verified} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
gtest_discover_tests(cuda_sample_tests TEST_FILTER -${verified} DISCOVERY_MODE PRE_TEST
                     PROPERTIES TIMEOUT 300 ENVIRONMENT CUPRIC_VERIFY=)

if(EXISTS ${CUPRIC_VENDOR_HEADERS}/curand_kernel.h)
  cupric_sample_tests(toolkit_sample_tests curand.cpp halves.cpp)
  target_include_directories(toolkit_sample_tests SYSTEM PRIVATE ${CUPRIC_VENDOR_HEADERS})
  gtest_discover_tests(toolkit_sample_tests TEST_PREFIX WithToolkit. DISCOVERY_MODE PRE_TEST
                       PROPERTIES TIMEOUT 300 ENVIRONMENT CUPRIC_VERIFY=)
endif()

add_test(NAME Headers.ServeCudaIncludes
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_includes ${CMAKE_CXX_COMPILER} ${CUPRIC_VENDOR_HEADERS})
