/* Programs beside the library, in which parsers that may crash meet files. */
#pragma once
#include <sys/types.h>

#include "core/status.h"

/* A pair of sockets of this type, for talking to `program`, which a failure names. */
mc_status mc_open_sockets(const char *program, int type, int ends[2]);
/* Starts it with the other end of `socket` as its standard input and error. */
mc_status mc_start_helper(const char *program, int type, pid_t *process, int *socket);
/* Tells it to end by shutting the socket, kills it if it does not, and closes the socket. */
void mc_stop_helper(pid_t process, int socket);
