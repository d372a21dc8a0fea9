add_executable(cupric_heat heat.cpp)
target_link_libraries(cupric_heat PRIVATE cupric::cupric cupric_options)
add_test(NAME Examples.Heat COMMAND cupric_heat)
