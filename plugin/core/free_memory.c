#include "core/free_memory.h"

#include "core/memory.h"
#include "kernels/common/core/base.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* The positive number after `key` at the start of a line, times `unit`; or INT64_MAX. */
static int64_t read_amount(const char *path, const char *key, int64_t unit) {
    FILE *file = fopen(path, "re");
    if (!file) return INT64_MAX;
    char line[128];
    int64_t amount = 0;
    while (amount <= 0 && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0) amount = strtoll(line + strlen(key), NULL, 10);
    fclose(file);
    return amount > 0 ? amount * unit : INT64_MAX;
}

/* Overwrites `group`. A container sees its own group as the top one. */
static int64_t least_up_from(const char *tree, char *group, const char *name) {
    int64_t least = INT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s/%s", tree, group, name);
        int64_t limit = read_amount(path, "", 1);
        least = MC_MIN(least, limit);
    }
    return least;
}

/* The first version of cgroups has a tree for each controller, and the second one for all. */
int64_t mc_cgroup_limit(void) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return INT64_MAX;
    char line[PATH_MAX];
    int64_t least = INT64_MAX;
    while (fgets(line, sizeof line, file)) {
        char *own = strstr(line, ":memory:");
        int64_t limit = INT64_MAX;
        if (own)
            limit = least_up_from("/sys/fs/cgroup/memory", own + strlen(":memory:"), "memory.limit_in_bytes");
        else if (strncmp(line, "0::", 3) == 0)
            limit = least_up_from("/sys/fs/cgroup", line + 3, "memory.max");
        least = MC_MIN(least, limit);
    }
    fclose(file);
    return least;
}

static int64_t free_on_host(void) {
    int64_t available = read_amount("/proc/meminfo", "MemAvailable:", 1024), group = mc_cgroup_limit();
    int64_t usable = MC_MIN(available, group);
    const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
    for (size_t n = 0; n < sizeof resources / sizeof *resources; n++) {
        struct rlimit limit;
        if (getrlimit(resources[n], &limit) == 0 && limit.rlim_cur < (rlim_t)usable)
            usable = (int64_t)limit.rlim_cur;
    }
    return usable;
}

mc_status mc_usable_memory(mc_device device, int64_t *bytes) {
    mc_device_info info;
    MC_TRY(mc_device_describe(device, &info));
    int64_t own = mc_memory_left(device, info.memory_bytes),
            host = device == MC_CPU ? free_on_host() : INT64_MAX;
    *bytes = MC_MIN(own, host);
    return MC_OK;
}
