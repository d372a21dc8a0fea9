add_executable(file_tests npy.cpp)
target_link_libraries(file_tests PRIVATE cupric_test_support)
target_compile_options(file_tests PRIVATE -O0)
gtest_discover_tests(file_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

# libFuzzer programs, which are built only when named. Each holds one parser and what that needs of base/.
function(cupric_fuzzer parser)
  set(src ${PROJECT_SOURCE_DIR}/src)
  add_executable(fuzz_${parser} EXCLUDE_FROM_ALL fuzz/${parser}.cpp ${src}/interop/${parser}.cpp
                 ${src}/base/element_types.cpp ${src}/base/shapes.cpp ${src}/base/text.cpp)
  target_include_directories(fuzz_${parser} PRIVATE ${src} ${PROJECT_SOURCE_DIR}/include)
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz_${parser} PRIVATE ${sanitizers})
  target_link_libraries(fuzz_${parser} PRIVATE cupric_options ${sanitizers})
endfunction()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  cupric_fuzzer(npy_header)
endif()
