cmake_minimum_required(VERSION 3.18)

file(STRINGS plugin/include/mooncube.h version_lines REGEX "^#define MC_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version_numbers "${version_lines}")
list(JOIN version_numbers . version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS plugin/include/mooncube.h)
project(mooncube VERSION ${version} DESCRIPTION "Arrays and marching cubes, on the CPU and CUDA" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(MOONCUBE_SANITIZE "" CACHE STRING "What to pass to -fsanitize, such as address,undefined")
option(MOONCUBE_WERROR "Treat warnings as errors" OFF)
option(MOONCUBE_CUDA "Build the CUDA module if the toolkit is found" ON)
option(MOONCUBE_BASELINE_ONLY "Leave out the AVX2 and AVX-512 loops, for a short build" OFF)
option(MOONCUBE_SANITIZE_AVX2_ONLY "Neither sanitize nor optimise the other loops, for a short build" OFF)
option(MOONCUBE_TESTS "Build the programs and mocks that the specs use" OFF)
option(MOONCUBE_FUZZ "Build for tools/fuzz, with Clang" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
include_directories(plugin/include plugin ${PROJECT_SOURCE_DIR})
# Without contraction, arithmetic gives the same bits on every instruction set and on the GPU.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi -ffp-contract=off
                    -fopenmp-simd -fno-math-errno -fno-trapping-math)
if(MOONCUBE_WERROR)
  add_compile_options(-Werror)
endif()
if(MOONCUBE_SANITIZE)
  add_compile_options(-fsanitize=${MOONCUBE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1 -O1)
  add_link_options(-fsanitize=${MOONCUBE_SANITIZE})
endif()

find_package(Threads REQUIRED)

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS plugin/include/*.h kernels/*.h kernels/*.cuh)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=embedded.c -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded_files} cmake/embed.cmake)

file(GLOB plugin_sources CONFIGURE_DEPENDS plugin/*/*.c plugin/surface/*/*.c plugin/mesh/*/*.c
     plugin/formats/*/*.c plugin/formats/*/*/*.c)
add_library(mooncube SHARED ${plugin_sources} embedded.c)
target_link_libraries(mooncube PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
# No release breaks the programs of an earlier one, so this number never changes.
set(soname_number 1)
set_target_properties(mooncube PROPERTIES SOVERSION ${soname_number})
# Unloading the library under its own threads would crash the host.
target_link_options(mooncube PRIVATE -Wl,-z,nodelete)

include(cmake/chunks.cmake)
include(cmake/cpu.cmake)
include(cmake/cuda.cmake)
include(cmake/dicom.cmake)
include(cmake/formats.cmake)
include(cmake/fourier.cmake)
include(cmake/linalg.cmake)
include(cmake/mpi.cmake)
include(cmake/repl.cmake)
include(cmake/screen.cmake)
include(cmake/view.cmake)
include(cmake/install.cmake)
if(MOONCUBE_FUZZ)
  include(cmake/fuzz.cmake)
endif()
if(MOONCUBE_TESTS)
  add_subdirectory(spec/native)
endif()
