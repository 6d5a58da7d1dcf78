/* The version and the clock. */
#include "core/status.h"

#include <time.h>

const char *mc_version(void) { return MC_VERSION; }

mc_status mc_check_version(int number) {
    if (number <= MC_VERSION_NUMBER) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "the program needs mooncube %d.%d.%d or later, but the library is %s",
                   number / 1000000, number / 1000 % 1000, number % 1000, MC_VERSION);
}

double mc_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
