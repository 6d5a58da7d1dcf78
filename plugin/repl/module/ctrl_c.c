/* The REPL's handler for SIGINT. It stops the library through mc_interrupt, and Lua code through a hook.
 * lua/mooncube/repl/ctrl_c.lua is the other half. */
#include "mooncube.h"

#include <signal.h>

/* From the Lua 5.1 interface, which the interpreter exports. Declared here so that building needs no headers.
 */
typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;
int lua_sethook(lua_State *state, void (*hook)(lua_State *, lua_Debug *), int mask, int count);
void lua_getfield(lua_State *state, int index, const char *key);
void lua_call(lua_State *state, int arguments, int results);
enum { LUA_REGISTRYINDEX = -10000, LUA_MASKCOUNT = 8 };

static lua_State *interpreter;
static void (*interrupt_library)(void);
static volatile sig_atomic_t armed, pressed;

static void before_instruction(lua_State *state, lua_Debug *event) {
    (void)event;
    lua_getfield(state, LUA_REGISTRYINDEX, "mooncube_on_ctrl_c");
    lua_call(state, 0, 0);
}

static void on_signal(int number) {
    (void)number;
    if (!armed) return;
    pressed = true;
    interrupt_library();
    lua_sethook(interpreter, before_instruction, LUA_MASKCOUNT, 1); /* made to be called from a handler */
}

/* A lua_CFunction, which is how the state gets here. Without SA_RESTART, Ctrl-C also ends a wait for input.
 */
MC_API int mc_ctrl_c_install(lua_State *state) {
    interpreter = state;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_signal}, NULL);
    return 0;
}

MC_API void mc_ctrl_c_arm(void (*interrupt)(void)) {
    interrupt_library = interrupt;
    pressed = false;
    armed = true;
}

/* Gives whether Ctrl-C was pressed while armed. */
MC_API bool mc_ctrl_c_disarm(void) {
    armed = false;
    if (pressed) lua_sethook(interpreter, NULL, 0, 0);
    return pressed;
}
