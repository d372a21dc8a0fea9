file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(algorithm_tests ${sources})
target_link_libraries(algorithm_tests PRIVATE cupric_test_support)
target_compile_options(algorithm_tests PRIVATE -O0)
target_precompile_headers(algorithm_tests PRIVATE algorithm_checks.hpp)
# The references do the heavy work.
set_source_files_properties(algorithm_checks.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

gtest_discover_tests(algorithm_tests TEST_FILTER -Large.* DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 300)
gtest_discover_tests(algorithm_tests TEST_FILTER Large.* DISCOVERY_MODE PRE_TEST PROPERTIES RUN_SERIAL ON)
