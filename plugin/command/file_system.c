#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/output.h"

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

bool mc_path_state_of(const char *path, mc_path_state *state) {
    struct stat about;
    if (stat(path, &about) != 0) return false;
    *state = (mc_path_state){S_ISREG(about.st_mode), S_ISDIR(about.st_mode),     about.st_ino,
                             about.st_size,          nanoseconds(about.st_mtim), nanoseconds(about.st_ctim)};
    return true;
}

static char found_path[PATH_MAX];

const char *mc_real_path(const char *path) { return realpath(path, found_path); }

const char *mc_link_target(const char *path) {
    ssize_t length = readlink(path, found_path, sizeof found_path - 1);
    if (length < 0) return NULL;
    found_path[length] = '\0';
    return found_path;
}

static mc_status outcome(bool succeeded) {
    return succeeded ? MC_OK : mc_fail(MC_ERR_IO, "%s", strerror(errno));
}

mc_status mc_make_folder(const char *path) {
    return outcome(access(path, F_OK) == 0 || mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST);
}

mc_status mc_check_writable(const char *path) { return outcome(access(path, W_OK) == 0); }

static bool can_open(const char *path, int flags) {
    int fd = openat(AT_FDCWD, path, flags | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0) close(fd);
    return fd >= 0;
}

bool mc_has_unnamed_files(const char *folder) { return can_open(folder, O_TMPFILE); }

void mc_make_private_file(const char *path) { can_open(path, O_CREAT | O_EXCL); }

mc_status mc_write_whole_file(const char *path, const void *bytes, size_t size) {
    mc_output *output;
    MC_TRY(mc_output_open(path, &output));
    mc_output_write(output, bytes, size);
    return mc_output_commit(output);
}
