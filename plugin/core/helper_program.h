/* Other programs, above all those beside the library, in which parsers that may crash meet files. */
#pragma once
#include <spawn.h>
#include <sys/types.h>

#include "core/status.h"

/* posix_spawn of `arguments[0]`, with no signal blocked or ignored whatever the host has set. `flags` are
 * further ones of posix_spawnattr_setflags. Gives 0, or an error's number. */
int mc_spawn(const char *const *arguments, char *const *environment,
             const posix_spawn_file_actions_t *actions, int flags, pid_t *process);

/* A pair of sockets of this type, for talking to `program`, which a failure names. */
mc_status mc_open_sockets(const char *program, int type, int ends[2]);
/* Starts it with the other end of `socket` as its standard input and error. */
mc_status mc_start_helper(const char *program, int type, pid_t *process, int *socket);
/* Tells it to end by shutting the socket, kills it if it does not, and closes the socket. */
void mc_stop_helper(pid_t process, int socket);
