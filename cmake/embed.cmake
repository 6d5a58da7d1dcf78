# Writes OUTPUT, a C source that holds the headers' parts and the sources that are compiled at run time.
# Run with -DROOT=<source folder> -DOUTPUT=<file> -P.

function(as_c_bytes text result)
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set(${result} "{${bytes}0}" PARENT_SCOPE)
endfunction()

file(STRINGS ${ROOT}/plugin/include/mooncube.h public_parts REGEX "^#include \"mooncube/")
file(STRINGS ${ROOT}/plugin/include/mooncube_private.h private_parts REGEX "^#include \"private/")
foreach(line IN LISTS public_parts private_parts)
  string(REGEX REPLACE ".*\"(.*)\"" "\\1" part "${line}")
  file(READ ${ROOT}/plugin/include/${part} text)
  string(REGEX REPLACE "\n#[^\n]*" "" text "${text}")
  string(REPLACE "MC_API " "" text "${text}")
  string(APPEND declarations "${text}")
endforeach()
# LuaJIT's interpreter would box each status that is an enum, and compare it through a metamethod.
string(REGEX REPLACE "typedef (enum {[^}]*}) mc_status;" "\\1; typedef int mc_status;" declarations "${declarations}")
as_c_bytes("${declarations}" bytes)
set(source "#include \"jit/embedded.h\"\n#include \"mooncube_private.h\"\n")
string(APPEND source "static const unsigned char declarations[] = ${bytes};\n")
string(APPEND source "const char *mc_declarations(void) { return (const char *)declarations; }\n")

file(GLOB_RECURSE names RELATIVE ${ROOT} ${ROOT}/kernels/common/*.h ${ROOT}/kernels/cuda/*.cuh
     ${ROOT}/kernels/cpu/kernel/*.h ${ROOT}/kernels/cpu/core/vector_maths.h)
foreach(name IN LISTS names)
  file(READ ${ROOT}/${name} text)
  as_c_bytes("${text}" bytes)
  string(MAKE_C_IDENTIFIER ${name} symbol)
  string(APPEND source "static const unsigned char ${symbol}[] = ${bytes};\n")
  string(APPEND name_list "\"${name}\",")
  string(APPEND text_list "(const char *)${symbol},")
  string(SHA256 digest "${digest}${name}${text}")
endforeach()
list(LENGTH names count)
string(APPEND source "const mc_embedded_headers mc_kernel_sources = {${count}, (const char *const[]){${name_list}}, "
                     "(const char *const[]){${text_list}}, \"${digest}\"};\n")
file(WRITE ${OUTPUT} "${source}")
