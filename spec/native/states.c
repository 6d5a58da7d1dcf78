/* Usage: states THREADS ROUNDS SCRIPT [ARGUMENT]
 * On each of several threads with small stacks, runs the script in one new Lua state after another. The
 * script gets its thread's number, the round, the argument, and a zeroed block that all share. The program
 * does not link mooncube, so closing the last state closes the library too. */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 16, STACK_BYTES = 512 << 10 };

static long rounds;
static const char *script, *argument;
static _Alignas(64) char shared[256];
static pthread_barrier_t start;
static atomic_int failures;

static void run_state(long number, long round) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    int status = luaL_loadfile(lua, script);
    if (status == 0) {
        lua_pushinteger(lua, number);
        lua_pushinteger(lua, round);
        lua_pushstring(lua, argument);
        lua_pushlightuserdata(lua, shared);
        status = lua_pcall(lua, 4, 0, 0);
    }
    if (status != 0) {
        fprintf(stderr, "thread %ld, round %ld: %s\n", number, round, lua_tostring(lua, -1));
        failures++;
    }
    lua_close(lua);
}

static void *run_thread(void *number) {
    pthread_barrier_wait(&start);
    for (long round = 1; round <= rounds; round++)
        run_state((long)number, round);
    return NULL;
}

int main(int argc, char **argv) {
    long count = argc >= 4 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS) return 2;
    rounds = strtol(argv[2], NULL, 10);
    script = argv[3];
    argument = argv[4];

    pthread_t threads[MOST_THREADS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
#ifndef __SANITIZE_THREAD__ /* which keeps its own records on the stack */
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
#endif
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (long n = 0; n < count; n++)
        if (pthread_create(&threads[n], &attributes, run_thread, (void *)(n + 1)) != 0) return 2;
    for (long n = 0; n < count; n++)
        pthread_join(threads[n], NULL);
    pthread_attr_destroy(&attributes);
    return failures != 0;
}
