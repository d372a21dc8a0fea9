add_executable(kernel_feature_tests child_launches.cpp child_lambdas.cpp launch_options.cpp pinning.cpp reinterpreting.cpp
                                    surfaces.cpp textures.cpp ../routines/hiding.cpp)
target_include_directories(kernel_feature_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(kernel_feature_tests PRIVATE cupric_test_support)
target_compile_options(kernel_feature_tests PRIVATE -O0 -UNDEBUG)
target_precompile_headers(kernel_feature_tests PRIVATE ../kernel/kernel_checks.hpp)
cupric_device_code(kernel_feature_tests chevrons.cuh)

gtest_discover_tests(kernel_feature_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
