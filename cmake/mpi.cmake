# What only `mooncube mesh --mpi` loads.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_library(mooncube_mpi MODULE plugin/mpi/module/mpi.c)
  target_link_libraries(mooncube_mpi PRIVATE MPI::MPI_C Threads::Threads)
  set_property(SOURCE plugin/core/features.c APPEND PROPERTY COMPILE_DEFINITIONS MC_HAVE_MPI)
else()
  message(STATUS "No libopenmpi-dev or other MPI: building without --mpi")
endif()
