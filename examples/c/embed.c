/* A host that embeds LuaJIT. It lends its own buffer to a script, and takes back a mesh, both with no copy.
 *
 *   ./embed embed.lua */
#include <lauxlib.h>
#include <lualib.h>
#include <math.h>
#include <mooncube.h>
#include <stdio.h>
#include <stdlib.h>

#include "lua_paths.h"

enum { SIDE = 64, RADIUS = 20 };

typedef struct {
    const char *script;
    float (*samples)[SIDE][SIDE];
    mc_array vertices, faces;
} exchange;

static void measure_ball(float samples[SIDE][SIDE][SIDE]) {
    double centre = (SIDE - 1) / 2.0;
    for (int x = 0; x < SIDE; x++)
        for (int y = 0; y < SIDE; y++)
            for (int z = 0; z < SIDE; z++)
                samples[x][y][z] = (float)(RADIUS - hypot(hypot(x - centre, y - centre), z - centre));
}

static void set_paths(lua_State *lua) {
    lua_getglobal(lua, "package");
    lua_pushliteral(lua, MOONCUBE_LUA_PATH);
    lua_setfield(lua, -2, "path");
    lua_pushliteral(lua, MOONCUBE_LUA_CPATH);
    lua_setfield(lua, -2, "cpath");
    lua_pop(lua, 1);
}

/* A Lua array is an mc_array. A view of it shares its memory, and outlives the Lua state. */
static void take_array(lua_State *lua, int index, mc_array *out) {
    lua_getglobal(lua, "require");
    lua_pushliteral(lua, "mooncube");
    lua_call(lua, 1, 1);
    lua_getfield(lua, -1, "is_array");
    lua_pushvalue(lua, index);
    lua_call(lua, 1, 1);
    if (!lua_toboolean(lua, -1)) luaL_error(lua, "the script must return two arrays: vertices and faces");
    lua_pop(lua, 2);
    if (mc_slice(lua_topointer(lua, index), NULL, 0, out) != MC_OK) luaL_error(lua, "%s", mc_last_error());
}

static int run_script(lua_State *lua) {
    exchange *with = lua_touserdata(lua, 1);
    lua_settop(lua, 0);
    luaL_openlibs(lua);
    set_paths(lua);
    if (luaL_loadfile(lua, with->script) != 0) lua_error(lua);
    lua_pushlightuserdata(lua, with->samples);
    lua_pushinteger(lua, SIDE);
    lua_call(lua, 2, 2);
    take_array(lua, 1, &with->vertices);
    take_array(lua, 2, &with->faces);
    return 0;
}

static bool failed(const char *message) {
    fprintf(stderr, "embed: %s\n", message ? message : "the script failed");
    return false;
}

static bool ask_script(exchange *with) {
    lua_State *lua = luaL_newstate();
    if (!lua) return failed("out of memory");
    bool ran = lua_cpcall(lua, run_script, with) == 0 || failed(lua_tostring(lua, -1));
    lua_close(lua);
    return ran;
}

static bool report(const exchange *with) {
    mc_mesh mesh = {.vertices = &with->vertices, .faces = &with->faces, .index_base = 1};
    mc_array_info faces;
    double volume;
    if (mc_mesh_volume(&mesh, &volume) != MC_OK || mc_array_describe(&with->faces, &faces) != MC_OK)
        return failed(mc_last_error());
    printf("%lld triangles enclose %.1f\n", (long long)faces.shape.extent[0], volume);
    printf("the buffer's first sample is now %g\n", with->samples[0][0][0]);
    return true;
}

static bool run(exchange *with) {
    if (!with->script) return failed("name a script, such as embed.lua");
    if (!with->samples) return failed("out of memory");
    if (mc_check_version(MC_VERSION_NUMBER) != MC_OK) return failed(mc_last_error());
    measure_ball(with->samples);
    return ask_script(with) && report(with);
}

int main(int argc, char **argv) {
    exchange with = {.script = argc == 2 ? argv[1] : NULL, .samples = malloc(SIDE * sizeof *with.samples)};
    bool succeeded = run(&with);
    mc_array_release(&with.vertices);
    mc_array_release(&with.faces);
    free(with.samples); /* last: the script might have returned views of it */
    return !succeeded;
}
