# The libraries behind file formats.
find_package(ZLIB REQUIRED)
target_link_libraries(mooncube PRIVATE ZLIB::ZLIB)

# Optional: it only makes whole gzip files faster to read.
find_path(DEFLATE_INCLUDE_DIR libdeflate.h)
find_library(DEFLATE_LIBRARY deflate)
if(DEFLATE_INCLUDE_DIR AND DEFLATE_LIBRARY)
  target_compile_definitions(mooncube PRIVATE MC_HAVE_LIBDEFLATE)
  target_include_directories(mooncube SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR})
  target_link_libraries(mooncube PRIVATE ${DEFLATE_LIBRARY})
else()
  message(STATUS "No libdeflate: gzip files will be read through zlib, which is slower")
endif()

# Optional parts, which plugin/core/parts.c lists. Without one, its feature raises an error naming the package.
function(use_optional name package header)
  find_path(${name}_INCLUDE_DIR ${header})
  set(library "")
  if(ARGN)
    find_library(${name}_LIBRARY ${ARGN})
    set(library ${${name}_LIBRARY})
  endif()
  if(${name}_INCLUDE_DIR AND (library OR NOT ARGN))
    target_compile_definitions(mooncube PRIVATE MC_HAVE_${name})
    target_include_directories(mooncube SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
    target_link_libraries(mooncube PRIVATE ${library})
  else()
    message(STATUS "No ${package}: building without it")
  endif()
endfunction()

use_optional(DLPACK libdlpack-dev dlpack/dlpack.h)
use_optional(LIBZIP libzip-dev zip.h zip)
use_optional(LIBPNG libpng-dev png.h png)

# Before version 4.5, libtiff's messages could only be caught for the whole process.
find_package(TIFF 4.5 QUIET)
if(TIFF_FOUND)
  target_compile_definitions(mooncube PRIVATE MC_HAVE_LIBTIFF)
  target_link_libraries(mooncube PRIVATE TIFF::TIFF)
else()
  message(STATUS "No libtiff-dev 4.5 or later: building without it")
endif()
