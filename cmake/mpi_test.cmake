# cupric_mpi_test(<name> <ranks> <target> [ARGUMENTS ...] [ENVIRONMENT ...])
function(cupric_mpi_test name ranks target)
  cmake_parse_arguments(PARSE_ARGV 3 given "" "" "ARGUMENTS;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                $<TARGET_FILE:${target}> ${given_ARGUMENTS})
  # Open MPI refuses root and more ranks than cores, and leaks at exit.
  set(variables OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,tcp
                ASAN_OPTIONS=detect_leaks=0 ${given_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}" TIMEOUT 300)
endfunction()
