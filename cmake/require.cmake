# cupric_require(<Debian package> <variable>...)
#
# Stops, with the command that installs the package, unless the search for it set every variable.
function(cupric_require package)
  foreach(result IN LISTS ARGN)
    if(NOT ${result})
      message(FATAL_ERROR "cupric cannot be built, because ${result} is not set. "
                          "On Debian or Ubuntu, run:\n  apt-get install ${package}")
    endif()
  endforeach()
endfunction()
