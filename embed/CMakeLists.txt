set(reading constant_expression.cpp divergence.cpp macro_table.cpp outline.cpp read_code.cpp)
list(TRANSFORM reading PREPEND ../src/jit/reading/)
add_executable(cupric_embed adapt.cpp compile.cpp main.cpp source_files.cpp stride_loops.cpp unit_summary.cpp
                            ${reading} ../src/jit/user_code/scanner.cpp)
add_executable(cupric::embed ALIAS cupric_embed)
target_link_libraries(cupric_embed PRIVATE cupric_base cupric_uses_cli11)
# None of it is hot, and the header-only library is slow to optimise.
target_compile_options(cupric_embed PRIVATE -O0)
set_target_properties(cupric_embed PROPERTIES
  OUTPUT_NAME cupric-embed EXPORT_NAME embed
  # A generator expression keeps the configuration's name out of the path, which cupric_device_code needs.
  RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin> CUPRIC_PROGRAM ${PROJECT_BINARY_DIR}/bin/cupric-embed${CMAKE_EXECUTABLE_SUFFIX})
# So that it runs where the compiler's DLLs are not on PATH.
target_link_options(cupric_embed PRIVATE $<$<PLATFORM_ID:Windows>:-static>)
