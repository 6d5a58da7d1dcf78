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
