# The optional modules and the helper program go beside the library, which is where it looks for them.
set(modules "")
foreach(module mooncube_blas mooncube_cublas mooncube_cuda mooncube_cufft mooncube_fftw
        mooncube-dicom mooncube-hdf5 mooncube_mpi mooncube_screen)
  if(TARGET ${module})
    list(APPEND modules ${module})
  endif()
endforeach()

# Lua loads these itself.
set(command_modules mooncube_repl)
if(TARGET mooncube_view)
  list(APPEND command_modules mooncube_view)
endif()

# A rock holds only what Lua loads, in the three folders that LuaRocks names, and can hold no links.
if(ROCK_LIBDIR)
  set_property(TARGET mooncube PROPERTY SOVERSION)
  install(TARGETS mooncube ${command_modules} ${modules} LIBRARY DESTINATION ${ROCK_LIBDIR}
          RUNTIME DESTINATION ${ROCK_LIBDIR})
  install(DIRECTORY lua/ DESTINATION ${ROCK_LUADIR})
  install(PROGRAMS bin/mooncube DESTINATION ${ROCK_BINDIR})
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS mooncube EXPORT mooncube LIBRARY INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(modules)
  install(TARGETS ${modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(FILES plugin/include/mooncube.h TYPE INCLUDE)
install(DIRECTORY plugin/include/mooncube TYPE INCLUDE)

# The same tree as a rock's. Lua reaches the library through a link, so it shares one copy with a C host.
set(lua_libraries lib/lua/5.1)
set(lua_modules share/lua/5.1)
file(RELATIVE_PATH library_from_lua ${CMAKE_INSTALL_PREFIX}/${lua_libraries}
     ${CMAKE_INSTALL_FULL_LIBDIR}/libmooncube.so.${soname_number})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
file(CREATE_LINK ${library_from_lua} ${PROJECT_BINARY_DIR}/package/libmooncube.so SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/package/libmooncube.so DESTINATION ${lua_libraries})
install(TARGETS ${command_modules} LIBRARY DESTINATION ${lua_libraries})
install(DIRECTORY lua/ DESTINATION ${lua_modules})
install(PROGRAMS bin/mooncube DESTINATION bin)

# Both descriptions find the tree from their own place in it, so it can be moved.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mooncube)
install(EXPORT mooncube NAMESPACE mooncube:: FILE mooncube-targets.cmake DESTINATION ${package_folder})
configure_package_config_file(cmake/mooncube-config.cmake.in package/mooncube-config.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS lua_libraries lua_modules)
write_basic_package_version_file(package/mooncube-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/mooncube-config.cmake
              ${PROJECT_BINARY_DIR}/package/mooncube-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pc ${prefix_from_pc})
file(RELATIVE_PATH libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/mooncube.pc.in package/mooncube.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/mooncube.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
