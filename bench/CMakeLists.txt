add_executable(cupric_bench workloads.cpp)
target_link_libraries(cupric_bench PRIVATE cupric::cupric cupric_options)

add_executable(cupric_five_lines five_lines/cupric.cpp)
target_link_libraries(cupric_five_lines PRIVATE cupric::cupric cupric_options)

# Every row checks its own answer, so a small run is a test.
add_test(NAME Benchmark.GivesRightAnswers COMMAND cupric_bench --log2-size 16 --batch-seconds 0)
