foreach(build adapted bare)
  set(target existing_cuda_${build}_tests)
  add_executable(${target} existing.cpp)
  target_link_libraries(${target} PRIVATE cupric_test_support cupric::cupric cupric_options)
  target_compile_definitions(${target} PRIVATE ADAPTED=$<STREQUAL:${build},adapted> FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
  # Strict aliasing does harm only when optimising.
  target_compile_options(${target} PRIVATE -O2)
  cupric_device_code(${target} branches.cuh declared_clusters.cuh dialect.cuh launches.cuh punning.cuh)
  gtest_discover_tests(${target} TEST_PREFIX ${build}. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endforeach()

# Takes away what only CMake gives. A linked library's options come last.
set_property(TARGET existing_cuda_bare_tests PROPERTY CXX_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
add_library(strict_aliasing INTERFACE)
target_compile_options(strict_aliasing INTERFACE -fstrict-aliasing)
target_link_libraries(existing_cuda_bare_tests PRIVATE strict_aliasing)
