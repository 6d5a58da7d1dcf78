rockspec_format = "3.0"
package = "mooncube"
version = "0.2.0-1"

-- `luarocks make` ignores the source. `make rock` writes a copy of this file that names the checkout.
source = { url = "git+file:///path/to/mooncube" }

description = {
  summary = "Arrays and marching cubes for LuaJIT, on the CPU and CUDA",
  detailed = "A C and CUDA kernel library behind a LuaJIT FFI module, with a command that turns scans into meshes.",
  license = "MIT; libmooncube_fftw.so, which is built where FFTW is found, is under GPL-2.0-or-later",
}

supported_platforms = { "linux" }

-- LuaRocks sees LuaJIT as Lua 5.1.
dependencies = { "lua == 5.1" }

-- LuaRocks' own "cmake" type builds on one processor.
build = {
  type = "command",
  build_command = [[
    cmake -S . -B build.luarocks -DMOONCUBE_CUDA="${MOONCUBE_CUDA:-ON}" \
      -DROCK_LIBDIR="$(LIBDIR)" -DROCK_LUADIR="$(LUADIR)" -DROCK_BINDIR="$(BINDIR)" &&
    cmake --build build.luarocks --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-`nproc`}"]],
  install_command = "cmake --install build.luarocks",
}
