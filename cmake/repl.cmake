# What only `mooncube repl` loads: the handler for Ctrl-C and, with libedit, the line editor.
add_library(mooncube_repl MODULE plugin/repl/module/ctrl_c.c)
# Its signal handler must outlive the Lua state.
target_link_options(mooncube_repl PRIVATE -Wl,-z,nodelete)

find_path(LIBEDIT_INCLUDE_DIR histedit.h)
find_library(LIBEDIT_LIBRARY edit)
if(LIBEDIT_INCLUDE_DIR AND LIBEDIT_LIBRARY)
  target_sources(mooncube_repl PRIVATE plugin/repl/module/editor.c)
  target_include_directories(mooncube_repl SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
  target_link_libraries(mooncube_repl PRIVATE ${LIBEDIT_LIBRARY})
  set_property(SOURCE plugin/core/features.c APPEND PROPERTY COMPILE_DEFINITIONS MC_HAVE_LIBEDIT)
else()
  message(STATUS "No libedit-dev: the REPL will read plain lines")
endif()
