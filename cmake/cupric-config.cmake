include("${CMAKE_CURRENT_LIST_DIR}/cupric-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cupric_device_code.cmake")
