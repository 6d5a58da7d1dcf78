# The CPU kernels, compiled once for each instruction set. plugin/cpu/isa.c picks one at run time.
file(GLOB cpu_kernels CONFIGURE_DEPENDS kernels/cpu/*.c)

function(add_instruction_set name)
  add_library(kernels_${name} OBJECT ${cpu_kernels})
  target_compile_definitions(kernels_${name} PRIVATE MC_ISA=${name})
  target_compile_options(kernels_${name} PRIVATE -fopenmp-simd ${ARGN})
  if(NOT MOONCUBE_SANITIZE)
    target_compile_options(kernels_${name} PRIVATE -O3)
  endif()
  target_link_libraries(mooncube PRIVATE kernels_${name})
endfunction()

add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  add_instruction_set(avx2 ${avx2})
  add_instruction_set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()
