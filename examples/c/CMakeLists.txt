# Against an installed mooncube: cmake -S examples/c -B FOLDER -DCMAKE_PREFIX_PATH=PREFIX && cmake --build FOLDER
cmake_minimum_required(VERSION 3.18)
project(mooncube_examples C)

find_package(mooncube 0.1 REQUIRED)
add_executable(torus torus.c)
target_link_libraries(torus PRIVATE mooncube::mooncube)

find_package(PkgConfig REQUIRED)
pkg_check_modules(luajit REQUIRED IMPORTED_TARGET luajit)
add_executable(embed embed.c)
target_link_libraries(embed PRIVATE mooncube::mooncube PkgConfig::luajit m)

file(CONFIGURE OUTPUT lua_paths.h CONTENT [[
#define MOONCUBE_LUA_PATH "@mooncube_LUA_PATH@"
#define MOONCUBE_LUA_CPATH "@mooncube_LUA_CPATH@"
]])
target_include_directories(embed PRIVATE ${PROJECT_BINARY_DIR})
