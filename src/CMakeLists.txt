# Each layer is an object library, so that tests can link the internals that libcupric hides.
add_library(cupric SHARED)
add_library(cupric::cupric ALIAS cupric)
target_compile_features(cupric PUBLIC cxx_std_20)
target_include_directories(cupric PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(cupric PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_options(cupric PRIVATE LINKER:-z,nodelete)

function(cupric_layer name)
  add_library(cupric_${name} OBJECT ${ARGN})
  target_link_libraries(cupric_${name} PUBLIC cupric_options)
  target_include_directories(cupric_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  set_target_properties(cupric_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(cupric PRIVATE cupric_${name})
endfunction()

foreach(layer base toolkit)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  cupric_layer(${layer} ${sources})
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(cupric_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
