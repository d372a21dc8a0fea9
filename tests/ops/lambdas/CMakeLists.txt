add_executable(lambda_tests adapt.cpp expressions.cpp for_each.cpp vectors.cpp)
target_link_libraries(lambda_tests PRIVATE cupric::cupric cupric_options cupric_test_support)
target_precompile_headers(lambda_tests PRIVATE ../kernel/kernel_checks.hpp)
target_compile_options(lambda_tests PRIVATE -O0 -UNDEBUG)

# Some of the CPU's checks are dropped only in optimised code.
target_sources(lambda_tests PRIVATE optimised.cpp)
set_source_files_properties(optimised.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

gtest_discover_tests(lambda_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
