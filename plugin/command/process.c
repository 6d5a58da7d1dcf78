#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "mooncube_private.h"

static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
enum { ENDING_COUNT = sizeof endings / sizeof *endings };

static sigset_t held_before;

bool mc_is_terminal(int descriptor) { return isatty(descriptor); }

bool mc_is_interruption(int error) { return error == EINTR; }

void mc_die_on_interrupt(void) { signal(SIGINT, SIG_DFL); }

void mc_hold_endings(void) {
    sigset_t held;
    sigemptyset(&held);
    for (int n = 0; n < ENDING_COUNT; n++)
        sigaddset(&held, endings[n]);
    pthread_sigmask(SIG_BLOCK, &held, &held_before);
}

void mc_release_endings(void) { pthread_sigmask(SIG_SETMASK, &held_before, NULL); }

bool mc_is_asked_to_end(void) {
    sigset_t waiting;
    sigpending(&waiting);
    for (int n = 0; n < ENDING_COUNT; n++) {
        struct sigaction action;
        sigaction(endings[n], NULL, &action);
        if (sigismember(&waiting, endings[n]) == 1 && action.sa_handler != SIG_IGN) return true;
    }
    return false;
}
