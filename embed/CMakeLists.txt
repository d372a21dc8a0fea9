add_executable(cupric_embed main.cpp unit_summary.cpp ../src/jit/user_code/scanner.cpp)
add_executable(cupric::embed ALIAS cupric_embed)
target_link_libraries(cupric_embed PRIVATE cupric_base CLI11::CLI11)
# None of it is hot, and the header-only library is slow to optimise.
target_compile_options(cupric_embed PRIVATE -O0)
set_target_properties(cupric_embed PROPERTIES
  OUTPUT_NAME cupric-embed EXPORT_NAME embed RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
