# It is preloaded into shells too, which have no sanitizer runtime.
add_library(no_unnamed_files SHARED no_unnamed_files.c)
set_target_properties(no_unnamed_files PROPERTIES C_VISIBILITY_PRESET default LINK_OPTIONS "")
target_compile_options(no_unnamed_files PRIVATE -fno-sanitize=all)

add_library(other_cgroups SHARED other_cgroups.c)
set_target_properties(other_cgroups PROPERTIES C_VISIBILITY_PRESET default LINK_OPTIONS "")
target_compile_options(other_cgroups PRIVATE -fno-sanitize=all)
target_link_libraries(other_cgroups PRIVATE ${CMAKE_DL_LIBS})

add_library(scarce_memory MODULE scarce_memory.c)
set_target_properties(scarce_memory PROPERTIES C_VISIBILITY_PRESET default)
target_link_options(scarce_memory PRIVATE -Wl,-z,nodelete)

add_executable(queries_from_c queries_from_c.c)
target_link_libraries(queries_from_c PRIVATE mooncube)

if(TARGET mooncube_cuda)
  add_library(idle_driver SHARED idle_driver.c)
  target_include_directories(idle_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(idle_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/idle_driver)
  target_compile_options(idle_driver PRIVATE -Wno-unused-parameter)

  # The CUDA module again, over the oldest NVRTC that it supports, which tools/setup fetches.
  set(oldest_nvrtc ${PROJECT_SOURCE_DIR}/.tools/nvrtc/nvidia/cuda_nvrtc)
  if(EXISTS ${oldest_nvrtc}/lib/libnvrtc.so.12)
    add_library(oldest_nvrtc MODULE ${PROJECT_SOURCE_DIR}/plugin/cuda/driver/driver.c)
    target_include_directories(oldest_nvrtc SYSTEM PRIVATE ${oldest_nvrtc}/include ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(oldest_nvrtc PRIVATE ${oldest_nvrtc}/lib/libnvrtc.so.12 ${CMAKE_DL_LIBS})
    set_target_properties(oldest_nvrtc PROPERTIES OUTPUT_NAME mooncube_cuda EXPORT_COMPILE_COMMANDS OFF
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/oldest_nvrtc)
  endif()
endif()

find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(luajit IMPORTED_TARGET luajit)
endif()
if(luajit_FOUND)
  add_executable(states states.c)
  target_link_libraries(states PRIVATE PkgConfig::luajit Threads::Threads)
  set_target_properties(states PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

  # The specs build these against an installed library. They are here for clang-tidy.
  add_library(c_hosts OBJECT EXCLUDE_FROM_ALL optional_modules.c ../../examples/c/embed.c ../../examples/c/torus.c)
  file(CONFIGURE OUTPUT lua_paths.h CONTENT "#define MOONCUBE_LUA_PATH \"\"\n#define MOONCUBE_LUA_CPATH \"\"\n")
  target_include_directories(c_hosts PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(c_hosts PRIVATE PkgConfig::luajit)
endif()
