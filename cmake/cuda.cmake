# Keeps the CUDA Toolkit out of the library: a module over the driver and NVRTC, loaded on first use.
if(MOONCUBE_CUDA)
  find_package(CUDAToolkit 12.1 QUIET)
endif()
if(TARGET CUDA::nvrtc)
  add_library(mooncube_cuda MODULE plugin/cuda/driver/driver.c)
  target_link_libraries(mooncube_cuda PRIVATE CUDA::nvrtc ${CMAKE_DL_LIBS})
  # The driver is opened at run time, so that its absence is a message and not a failure to load.
  target_link_options(mooncube_cuda PRIVATE -Wl,--as-needed)
  message(STATUS "CUDA ${CUDAToolkit_VERSION} found: building the GPU module")
else()
  message(STATUS "No CUDA Toolkit 12.1 or later: building for the CPU only")
endif()
