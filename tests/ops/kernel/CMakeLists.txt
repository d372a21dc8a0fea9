# Nothing refers to the object that registers this library's device code, so a linker would drop it.
add_library(kernel_test_archive STATIC linkage/archive.cpp)
cupric_device_code(kernel_test_archive linkage/archive.cuh)

add_library(kernel_test_plugin MODULE EXCLUDE_FROM_ALL linkage/plugin.cpp)
set_target_properties(kernel_test_plugin PROPERTIES PREFIX "")
cupric_device_code(kernel_test_plugin linkage/plugin.cuh)

add_executable(kernel_tests clusters.cpp errors.cpp functions.cpp gpu_only.cpp lambda_macros.cpp language.cpp launching.cpp linkage.cpp
                            linkage/other_unit.cpp lookup/lookup.cpp order.cpp order/second_unit.cpp faulty/debugged.cpp)
target_include_directories(kernel_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_compile_definitions(kernel_tests PRIVATE FLAG_COUNT=5 FLAG_TYPE=double FLAG_PRESENT)
target_link_libraries(kernel_tests PRIVATE cupric_test_support kernel_test_archive ${CMAKE_DL_LIBS})
target_precompile_headers(kernel_tests PRIVATE kernel_checks.hpp)
if(NOT WIN32)
  add_dependencies(kernel_tests kernel_test_plugin)
endif()
file(GLOB device_files CONFIGURE_DEPENDS language/*.cuh faulty/*.cuh lookup/*.cuh order/*.cuh)
cupric_device_code(kernel_tests ${device_files} linkage/outer.cuh linkage/defined_elsewhere.cuh
                   ${PROJECT_SOURCE_DIR}/examples/classic_kernels.cuh)
set_source_files_properties(faulty/debugged.cpp PROPERTIES COMPILE_OPTIONS -g2 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(lookup/lookup.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

foreach(target kernel_test_archive kernel_test_plugin kernel_tests)
  target_link_libraries(${target} PRIVATE cupric::cupric cupric_options)
  target_compile_options(${target} PRIVATE -O0 -UNDEBUG)
endforeach()

gtest_discover_tests(kernel_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

# The CPU's loop over rows exists only in optimised code.
add_executable(row_loop_tests row_loop.cpp strides/loops.cpp strides/reference.cpp)
cupric_device_code(row_loop_tests strides/loops.cuh)
target_link_libraries(row_loop_tests PRIVATE cupric_test_support cupric::cupric cupric_options)
target_compile_options(row_loop_tests PRIVATE -O3 -UNDEBUG)
target_compile_definitions(row_loop_tests PRIVATE IS_INSTRUMENTED=$<CONFIG:Sanitized,Threads,Coverage>)
gtest_discover_tests(row_loop_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

add_subdirectory(existing)
