# A binary of its own, because it replaces `operator new`.
add_executable(endurance_tests allocation_failures.cpp mixed_operations.cpp)
target_link_libraries(endurance_tests PRIVATE cupric_test_support)
target_compile_options(endurance_tests PRIVATE -O0)
gtest_discover_tests(endurance_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
