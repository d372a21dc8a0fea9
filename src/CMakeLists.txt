# Each layer is an object library, so that tests can link the internals that libcupric hides.
if(WIN32)
  # Kernels share thread-local variables with the library, and a DLL cannot export one.
  add_library(cupric STATIC)
else()
  add_library(cupric SHARED)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(cupric PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINK_DEPENDS ${exports})
  target_link_options(cupric PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--version-script=${exports})
endif()
add_library(cupric::cupric ALIAS cupric)
target_compile_features(cupric PUBLIC cxx_std_20)
target_include_directories(cupric PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# CUDA code reads memory as any type.
target_compile_options(cupric INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-fno-strict-aliasing>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Every aarch64 processor has a fused multiply-add, so users' device code would round unlike on x86-64.
  target_compile_options(cupric INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-ffp-contract=off>)
  set(CUPRIC_PLATFORM_FLAGS " -ffp-contract=off" PARENT_SCOPE)
elseif(WIN32)
  # Device code has M_PI on the GPU.
  target_compile_definitions(cupric INTERFACE _USE_MATH_DEFINES)
  set(CUPRIC_PLATFORM_FLAGS " -D_USE_MATH_DEFINES" PARENT_SCOPE)
endif()

function(cupric_layer name)
  add_library(cupric_${name} OBJECT ${ARGN})
  target_link_libraries(cupric_${name} PUBLIC cupric_options cupric_uses_boost)
  target_include_directories(cupric_${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  set_target_properties(cupric_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(WIN32)
    # With nothing inlined, a layer has tens of thousands of sections, and MinGW's ar and ld take minutes.
    target_compile_options(cupric_${name} PRIVATE $<$<CONFIG:Debug>:-Og>)
  else()
    # A small statement makes dozens of short calls and thread-local reads, which these keep direct.
    target_compile_options(cupric_${name} PRIVATE -ftls-model=initial-exec -fno-semantic-interposition -fno-plt)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    # Planning clears and copies many small records, for which `rep` instructions start too slowly.
    target_compile_options(cupric_${name} PRIVATE
      -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign
      -mmemcpy-strategy=vector_loop:512:noalign,libcall:-1:noalign)
  endif()
  target_link_libraries(cupric PRIVATE $<BUILD_INTERFACE:cupric_${name}>)
  set_property(TARGET cupric APPEND PROPERTY CUPRIC_LAYERS cupric_${name})
endfunction()

foreach(layer base toolkit libs runtime jit expr backend gpu cpu exec ops io interop report)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/cpu/simd/|_${cupric_other_system}\\.cpp$")
  cupric_layer(${layer} ${sources})
  # One translation unit a layer builds several times faster, and inlines the path of a small statement.
  set_target_properties(cupric_${layer} PROPERTIES UNITY_BUILD ${CUPRIC_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endforeach()

# The macros of <windows.h> would reach the rest of a layer.
file(GLOB_RECURSE windows_sources CONFIGURE_DEPENDS *_windows.cpp)
set_source_files_properties(${windows_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The largest layer is several, so that it builds on several cores.
file(GLOB_RECURSE array_sources CONFIGURE_DEPENDS ops/*.cpp)
file(GLOB math_sources CONFIGURE_DEPENDS ops/linalg/*.cpp ops/fft/*.cpp ops/sparse/*.cpp)
set_source_files_properties(${array_sources} PROPERTIES UNITY_GROUP arrays)
set_source_files_properties(${math_sources} PROPERTIES UNITY_GROUP math)
foreach(module numerics nn signal ndimage)
  file(GLOB_RECURSE module_sources CONFIGURE_DEPENDS ops/${module}/*.cpp)
  set_source_files_properties(${module_sources} PROPERTIES UNITY_GROUP ${module})
endforeach()
set_target_properties(cupric_ops PROPERTIES UNITY_BUILD_MODE GROUP)

# The toolkit layer mostly builds messages, once, and optimising that for speed takes long.
target_compile_options(cupric_toolkit PRIVATE $<$<CONFIG:Release>:-Os>)
# Instrumented code takes long to optimise, so only what tests spend their time in is.
target_compile_options(cupric_cpu PRIVATE $<$<CONFIG:Sanitized,Threads>:-O1>)

find_package(Threads REQUIRED)
target_link_libraries(cupric_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32)
  # See base/os/exit_windows.cpp.
  target_link_options(cupric_base INTERFACE LINKER:--wrap=exit)
  target_link_options(cupric INTERFACE LINKER:--wrap=exit)
endif()
target_link_libraries(cupric_jit PUBLIC cupric_uses_xxhash)
target_link_libraries(cupric_cpu PUBLIC cupric_uses_highway cupric_uses_pocketfft cupric_uses_eigen)
target_link_libraries(cupric_io PUBLIC
  cupric_uses_libzip cupric_uses_spng cupric_uses_turbojpeg cupric_uses_zlib cupric_uses_json)

set_source_files_properties(cpu/emulator/thread_indices.cpp PROPERTIES COMPILE_OPTIONS -g SKIP_UNITY_BUILD_INCLUSION ON)

# Their formulas call <math.h> by names that the array functions would hide in a unity build.
file(GLOB special_sources CONFIGURE_DEPENDS cpu/special/*.cpp)
set_source_files_properties(cpu/interpreter/special_functions.cpp ${special_sources} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-fno-math-errno;$<$<CONFIG:Release>:-O2>")

file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/device/*)
foreach(header half kernel kernel/collectives kernel/extra_atomics kernel/span random/philox special
               kernel/any_span kernel/results kernel/vector_arithmetic
               detail/api detail/half_constants detail/portable detail/struct_layout)
  list(APPEND device_headers include/cupric/${header}.hpp)
endforeach()
list(JOIN device_headers "," header_list)
list(TRANSFORM device_headers PREPEND ${PROJECT_SOURCE_DIR}/)
add_custom_command(OUTPUT embedded_headers.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=embedded_headers.cpp -DHEADERS=${header_list}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_headers.cmake
  DEPENDS ${device_headers} ${PROJECT_SOURCE_DIR}/cmake/embed_headers.cmake VERBATIM)
target_sources(cupric_jit PRIVATE embedded_headers.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The CPU's loops are built once for each instruction set, and optimised even for debugging.
function(cupric_loops name)
  cupric_layer(${name}_loops cpu/simd/table.cpp)
  target_link_libraries(cupric_${name}_loops PUBLIC cupric_uses_sleef $<TARGET_NAME_IF_EXISTS:cupric_uses_ucrt_math>)
  target_compile_definitions(cupric_${name}_loops PRIVATE CUPRIC_INSTRUCTIONS=${name})
  target_compile_options(cupric_${name}_loops PRIVATE $<IF:$<CONFIG:Sanitized,Threads>,-O1,$<IF:$<CONFIG:Quick>,-Og,-O2>>
    -fopenmp-simd -fno-math-errno -fno-trapping-math $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>
    ${cupric_vector_options} ${ARGN})
endfunction()
cupric_loops(baseline -DCUPRIC_BASELINE_LOOPS)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  cupric_loops(avx2 -mavx2 -mfma -mf16c)
  cupric_loops(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c)
endif()

# The CPU's FFT and sparse routines come from libraries of templates, which are compiled once, apart.
set_source_files_properties(cpu/routines/fft.cpp cpu/routines/sparse.cpp cpu/routines/sparse_factors.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2>;$<$<CONFIG:Sanitized>:-O0>")
# A false alarm inside pocketfft on aarch64.
set_property(SOURCE cpu/routines/fft.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
