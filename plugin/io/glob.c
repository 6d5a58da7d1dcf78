/* Finding files by a pattern. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <locale.h>
#include <string.h>

#include "core/memory.h"

enum { MOST_SLASHES = 64 }; /* glob recurses once for each */

struct mc_matches {
    glob_t found;
};

static mc_status check_pattern(const char *pattern) {
    int slashes = 0;
    if (strlen(pattern) >= PATH_MAX)
        return mc_fail(MC_ERR_ARGUMENT, "a pattern holds at most %d bytes", PATH_MAX - 1);
    for (; *pattern; pattern++)
        slashes += *pattern == '/';
    if (slashes > MOST_SLASHES)
        return mc_fail(MC_ERR_ARGUMENT, "a pattern holds at most %d slashes, not %d", MOST_SLASHES, slashes);
    return MC_OK;
}

/* A folder that cannot be listed is passed over, unless the cause is memory. */
static int is_fatal(const char *folder, int cause) {
    (void)folder;
    return cause == ENOMEM;
}

/* The locale would decide the order, and what a range such as [a-z] holds. */
static int glob_in_c_locale(const char *pattern, glob_t *found) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) return GLOB_NOSPACE;
    locale_t before = uselocale(plain);
    int outcome = glob(pattern, 0, is_fatal, found);
    uselocale(before);
    freelocale(plain);
    return outcome;
}

mc_status mc_glob(const char *pattern, mc_matches **matches) {
    if (!pattern || !matches) return mc_fail(MC_ERR_ARGUMENT, "the pattern or the output is NULL");
    MC_TRY(check_pattern(pattern));
    mc_matches *result = mc_record_allocate(sizeof *result);
    if (!result) return MC_ERR_MEMORY;
    *result = (mc_matches){0};
    int outcome = glob_in_c_locale(pattern, &result->found);
    if (outcome == GLOB_NOSPACE || outcome == GLOB_ABORTED) {
        mc_matches_free(result);
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    }
    *matches = result;
    return MC_OK;
}

const char *mc_match(const mc_matches *matches, int64_t index) {
    return matches && (uint64_t)index < matches->found.gl_pathc ? matches->found.gl_pathv[index] : NULL;
}

void mc_matches_free(mc_matches *matches) {
    if (!matches) return;
    globfree(&matches->found);
    mc_record_free(matches);
}
