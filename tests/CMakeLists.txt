find_package(GTest REQUIRED)
include(GoogleTest)

# The scalar reference does the heavy work of the tests, so only it is optimised.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(cupric_test_support OBJECT ${support_sources})
target_include_directories(cupric_test_support PUBLIC .)
target_link_libraries(cupric_test_support PUBLIC cupric::cupric cupric_options GTest::gtest)
target_compile_options(cupric_test_support PRIVATE -O1)

file(GLOB test_sources CONFIGURE_DEPENDS arrays/*.cpp)
add_executable(cupric_tests ${test_sources})
target_link_libraries(cupric_tests PRIVATE cupric_test_support)
target_compile_options(cupric_tests PRIVATE -O0)
target_precompile_headers(cupric_tests PRIVATE support/checks.hpp)

gtest_discover_tests(cupric_tests TEST_FILTER -Large.* DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 300)
gtest_discover_tests(cupric_tests TEST_FILTER Large.* DISCOVERY_MODE PRE_TEST PROPERTIES RUN_SERIAL ON)

# Compiles diagnostics/NAME.cpp with MISUSE defined, and looks for a message that the user should see.
function(cupric_diagnostic_test name message)
  add_test(NAME Diagnostics.${name}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DMISUSE -I${PROJECT_SOURCE_DIR}/include
                   ${CMAKE_CURRENT_SOURCE_DIR}/diagnostics/${name}.cpp)
  set_tests_properties(Diagnostics.${name} PROPERTIES PASS_REGULAR_EXPRESSION "error.*${message}")
  target_sources(cupric_tests PRIVATE diagnostics/${name}.cpp)
endfunction()
cupric_diagnostic_test(named_view "named view, use \\.assign")

# Every C++ example in the manual is a test.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extractor ${CMAKE_CURRENT_SOURCE_DIR}/docs/extract_examples.py)
add_custom_command(OUTPUT doc_examples.cpp COMMAND Python3::Interpreter ${extractor} doc_examples.cpp ${pages}
                   DEPENDS ${extractor} ${pages})
target_sources(cupric_tests PRIVATE doc_examples.cpp)
set_source_files_properties(doc_examples.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-variable)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
add_test(NAME Install.ServesCMakeAndPkgConfig
         COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
                 "CXXFLAGS=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}"
                 ${CMAKE_CURRENT_SOURCE_DIR}/install/check ${PROJECT_BINARY_DIR})
add_subdirectory(toolkit)
