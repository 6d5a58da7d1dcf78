/* The libFuzzer program. FUZZ_TARGET names a target, and FUZZ_FOLDER an empty folder. Without a target it
 * prints a line for each: its name, and the extensions of its seeds. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spec/fuzz/fuzz.h"

enum { MEMORY_LIMIT = 64 << 20 };

static const char *wanted;
static fuzz_test *chosen_test;
static const void *chosen_format;
static char folder[PATH_MAX / 2];

void fuzz_require(bool holds, const char *complaint) {
    if (holds) return;
    fprintf(stderr, "%s\n", complaint);
    abort();
}

fuzz_path fuzz_path_of(const char *name, const char *extension) {
    fuzz_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, extension);
    return path;
}

/* A header can name any file on the machine. The library opens only those in the folder, and only to read. */
int __wrap_open64(const char *path, int flags, ...) {
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) == 0 && path[length] == '/' && !strstr(path + length, "..")) {
        fuzz_require((flags & O_ACCMODE) == O_RDONLY, "a reader opened a file for writing");
        return open(path, flags & ~O_CREAT);
    }
    errno = ENOENT;
    return -1;
}

/* Emptying a file first would make some file systems flush it on closing. */
void fuzz_write(const fuzz_path *path, const void *head, size_t head_size, const void *rest, size_t size) {
    int fd = open(path->text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    fuzz_require(fd >= 0 && write(fd, head, head_size) == (ssize_t)head_size &&
                     write(fd, rest, size) == (ssize_t)size &&
                     ftruncate(fd, (off_t)(head_size + size)) == 0 && close(fd) == 0,
                 "cannot write the input");
}

void fuzz_add_target(const char *name, fuzz_test *test, const void *format, const char *const *saved_as) {
    if (!wanted) {
        printf("%s", name);
        for (; saved_as && *saved_as; saved_as++)
            printf(" %s", *saved_as);
        printf("\n");
    } else if (strcmp(name, wanted) == 0) {
        chosen_test = test;
        chosen_format = format;
    }
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    wanted = getenv("FUZZ_TARGET");
    fuzz_add_volume_targets();
    fuzz_add_mesh_targets();
    fuzz_add_table_targets();
    if (!wanted) exit(0);
    const char *given = getenv("FUZZ_FOLDER");
    fuzz_require(chosen_test, "FUZZ_TARGET names no target");
    fuzz_require(given && snprintf(folder, sizeof folder, "%s", given) < (int)sizeof folder,
                 "set FUZZ_FOLDER, as tools/fuzz does");
    mc_set_threads(1);
    mc_set_memory_limit(MEMORY_LIMIT);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    chosen_test(chosen_format, bytes, size);
    mc_stats stats;
    mc_get_stats(&stats);
    fuzz_require(stats.live_bytes == 0, "memory was not given back");
    return 0;
}
