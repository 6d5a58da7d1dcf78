# LuaRocks passes LIBDIR and LUADIR.
set(LIBDIR lib/lua/5.1 CACHE STRING "Where the libraries go")
set(LUADIR share/lua/5.1 CACHE STRING "Where the Lua modules go")
install(TARGETS mooncube LIBRARY DESTINATION ${LIBDIR})
if(TARGET mooncube_cuda)
  install(TARGETS mooncube_cuda LIBRARY DESTINATION ${LIBDIR})
endif()
install(DIRECTORY lua/ DESTINATION ${LUADIR})
