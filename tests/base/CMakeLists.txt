add_executable(base_checks biased.cpp)
target_link_libraries(base_checks PRIVATE cupric_base GTest::gtest_main)
gtest_discover_tests(base_checks DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
