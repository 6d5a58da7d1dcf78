# It is preloaded into shells too, which have no sanitizer runtime.
add_library(no_unnamed_files SHARED no_unnamed_files.c)
set_target_properties(no_unnamed_files PROPERTIES C_VISIBILITY_PRESET default LINK_OPTIONS "")
target_compile_options(no_unnamed_files PRIVATE -fno-sanitize=all)

if(TARGET mooncube_cuda)
  add_library(idle_driver SHARED idle_driver.c)
  target_include_directories(idle_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(idle_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/idle_driver)
  target_compile_options(idle_driver PRIVATE -Wno-unused-parameter)
endif()
