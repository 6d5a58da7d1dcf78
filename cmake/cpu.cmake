# The CPU kernels, compiled once for each instruction set. plugin/cpu/isa.c picks one at run time.
file(GLOB cpu_kernels CONFIGURE_DEPENDS kernels/cpu/*/*.c)

# glibc has had vector versions of all the functions in kernels/cpu/core/vector_maths.h since 2.35.
include(CheckLibraryExists)
check_library_exists(mvec _ZGVdN8v_tanhf "" MC_HAVE_LIBMVEC)
if(MC_HAVE_LIBMVEC)
  set_source_files_properties(kernels/cpu/array/ops.c plugin/cpu/compiler.c PROPERTIES COMPILE_DEFINITIONS MC_HAVE_LIBMVEC)
  target_link_libraries(mooncube PRIVATE mvec)
endif()

function(add_instruction_set name)
  add_library(kernels_${name} OBJECT ${cpu_kernels})
  target_compile_definitions(kernels_${name} PRIVATE MC_ISA=${name})
  target_compile_options(kernels_${name} PRIVATE  ${ARGN})
  if(NOT MOONCUBE_SANITIZE AND NOT MOONCUBE_FUZZ)
    target_compile_options(kernels_${name} PRIVATE -O3)
  endif()
  target_link_libraries(mooncube PRIVATE kernels_${name})
  string(JOIN " " flags ${ARGN})
  set_property(SOURCE plugin/cpu/isa.c APPEND PROPERTY COMPILE_DEFINITIONS MC_FLAGS_${name}="${flags}")
endfunction()

file(GLOB portable_kernels CONFIGURE_DEPENDS kernels/cpu/*/portable/*.c)
target_sources(mooncube PRIVATE ${portable_kernels})

add_instruction_set(baseline)
if(MOONCUBE_BASELINE_ONLY OR MOONCUBE_FUZZ)
  target_compile_definitions(mooncube PRIVATE MC_BASELINE_ONLY)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  add_instruction_set(avx2 ${avx2})
  add_instruction_set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()
