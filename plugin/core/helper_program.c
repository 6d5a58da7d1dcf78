#include "core/helper_program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ENDING_MILLISECONDS = 1000 };

int mc_spawn(const char *const *arguments, char *const *environment,
             const posix_spawn_file_actions_t *actions, int flags, pid_t *process) {
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | flags));
    int refusal =
        posix_spawn(process, arguments[0], actions, &attributes, (char *const *)arguments, environment);
    posix_spawnattr_destroy(&attributes);
    return refusal;
}

static mc_status refuse_start(const char *program, int error) {
    return mc_fail(MC_ERR_IO, "cannot start %s: %s", program, strerror(error));
}

/* The first end stays open, so it keeps clear of any standard stream that the host has closed. */
mc_status mc_open_sockets(const char *program, int type, int ends[2]) {
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) return refuse_start(program, errno);
    if (ends[0] > STDERR_FILENO) return MC_OK;
    int moved = fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(ends[0]);
    ends[0] = moved;
    if (moved >= 0) return MC_OK;
    close(ends[1]);
    return refuse_start(program, EMFILE);
}

/* In a process group of its own, where a terminal's Ctrl-C does not reach, and with none of the host's
 * environment but where to find libraries. */
static int spawn_program(const char *program, int control, pid_t *process) {
    char libraries[2 * PATH_MAX];
    const char *folders = secure_getenv("LD_LIBRARY_PATH");
    snprintf(libraries, sizeof libraries, "LD_LIBRARY_PATH=%s", folders ? folders : "");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int refusal = posix_spawn_file_actions_adddup2(&actions, control, STDIN_FILENO);
    if (!refusal) refusal = posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO);
    if (!refusal)
        refusal = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (!refusal)
        refusal = mc_spawn((const char *[]){program, NULL}, (char *[]){folders ? libraries : NULL, NULL},
                           &actions, POSIX_SPAWN_SETPGROUP, process);
    posix_spawn_file_actions_destroy(&actions);
    return refusal;
}

mc_status mc_start_helper(const char *program, int type, pid_t *process, int *socket) {
    int ends[2];
    pid_t started;
    MC_TRY(mc_open_sockets(program, type, ends));
    int refusal = spawn_program(program, ends[1], &started);
    close(ends[1]);
    if (refusal) {
        close(ends[0]);
        return refusal == ENOMEM ? mc_fail(MC_ERR_MEMORY, "out of memory") : refuse_start(program, refusal);
    }
    *process = started;
    *socket = ends[0];
    return MC_OK;
}

/* A host may have reaped the program and its number been given out again, unless its socket is still open. */
void mc_stop_helper(pid_t process, int socket) {
    shutdown(socket, SHUT_WR);
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){socket, 0}, 1, ENDING_MILLISECONDS)) == 0)
        kill(process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(process, NULL, 0));
    close(socket);
}
