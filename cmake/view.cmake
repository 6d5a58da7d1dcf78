# What only `mooncube view` loads: its server.
find_path(MICROHTTPD_INCLUDE_DIR microhttpd.h)
find_library(MICROHTTPD_LIBRARY microhttpd)
if(MICROHTTPD_INCLUDE_DIR AND MICROHTTPD_LIBRARY)
  add_library(mooncube_view MODULE plugin/view/module/gate.c plugin/view/module/server.c plugin/view/module/slices.c)
  target_include_directories(mooncube_view SYSTEM PRIVATE ${MICROHTTPD_INCLUDE_DIR})
  target_link_libraries(mooncube_view PRIVATE ${MICROHTTPD_LIBRARY} Threads::Threads)
  # Its signal handler must outlive the Lua state.
  target_link_options(mooncube_view PRIVATE -Wl,-z,nodelete)
  set_property(SOURCE plugin/core/features.c APPEND PROPERTY COMPILE_DEFINITIONS MC_HAVE_MICROHTTPD)
else()
  message(STATUS "No libmicrohttpd-dev: mooncube view will only write pages, with --html")
endif()
