#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum { BUFFER_SIZE = 1 << 16, MOVE_SIZE = 1 << 24, MOST_LINKS = 40, NEW_FILE_MODE = 0666 };

struct mc_output {
    int fd, error;
    int folder;              /* holds the target; -1 if `fd` is the target itself */
    char path[PATH_MAX];     /* as given, for messages */
    char name[NAME_MAX + 1]; /* the target's, within `folder` */
    char temporary[64];      /* within `folder`; empty while the file has no name */

    mc_bytes_receiver
        *receive; /* in place of a file; the bytes wait in `memory`, and `buffered` counts them */
    void *context;
    mc_buffer memory;
    size_t position; /* in `memory` */

    size_t buffered;
    char buffer[BUFFER_SIZE];
};

/* The static functions give 0 or an errno. */

/* Moves `folder` and `name` to `path`, which is relative to the present `folder`. Overwrites `path`. */
static int step_to(mc_output *output, char *path) {
    char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    size_t length = strlen(name);
    if (length == 0) return slash ? EISDIR : ENOENT;
    if (length >= sizeof output->name) return ENAMETOOLONG;
    memcpy(output->name, name, length + 1);
    *name = '\0';
    int from = output->folder >= 0 ? output->folder : AT_FDCWD;
    int folder = openat(from, slash ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return errno;
    if (output->folder >= 0) close(output->folder);
    output->folder = folder;
    return 0;
}

/* Unlike realpath, this follows a link to a file that is not there yet. */
static int find_target(mc_output *output) {
    char path[PATH_MAX];
    memcpy(path, output->path, sizeof path);
    for (int links = 0; links < MOST_LINKS; links++) {
        int error = step_to(output, path);
        if (error) return error;
        ssize_t length = readlinkat(output->folder, output->name, path, sizeof path - 1);
        if (length < 0) return errno == EINVAL || errno == ENOENT ? 0 : errno;
        path[length] = '\0';
    }
    return ELOOP;
}

typedef struct {
    char text[32];
} proc_path;

static proc_path path_of_descriptor(int fd) {
    proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

static int link_as(mc_output *output, const char *name) {
    proc_path unnamed = path_of_descriptor(output->fd);
    return linkat(AT_FDCWD, unnamed.text, output->folder, name, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
}

static int create_as(mc_output *output, const char *name) {
    output->fd = openat(output->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
    return output->fd >= 0 ? 0 : errno;
}

static int claim_temporary(mc_output *output, int (*claim)(mc_output *, const char *)) {
    static atomic_uint serial;
    int error;
    do {
        snprintf(output->temporary, sizeof output->temporary, ".mooncube-%d-%u.tmp", getpid(), serial++);
        error = claim(output, output->temporary);
    } while (error == EEXIST);
    if (error) output->temporary[0] = '\0';
    return error;
}

/* A file without a name vanishes with the process, but needs the file system's support, and /proc. */
static int create_hidden(mc_output *output) {
    output->fd = openat(output->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, NEW_FILE_MODE);
    if (output->fd >= 0) {
        if (access(path_of_descriptor(output->fd).text, F_OK) == 0) return 0;
        close(output->fd);
    }
    return claim_temporary(output, create_as);
}

static int start(mc_output *output) {
    struct stat old;
    bool exists = stat(output->path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        output->fd = open(output->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        return output->fd >= 0 ? 0 : errno;
    }
    /* A rename would get past a file's write protection. */
    if (exists && faccessat(AT_FDCWD, output->path, W_OK, AT_EACCESS) != 0) return errno;
    int error = find_target(output);
    if (!error) error = create_hidden(output);
    if (!error && exists) fchmod(output->fd, old.st_mode & ACCESSPERMS); /* some file systems have no modes */
    return error;
}

static mc_status report(const char *path, int error) {
    if (error == ECANCELED) return mc_fail(MC_ERR_CANCELLED, "interrupted");
    return error ? mc_fail(MC_ERR_IO, "cannot write \"%.1024s\": %s", path, strerror(error)) : MC_OK;
}

static mc_output *new_output(void) {
    mc_output *output = mc_record_allocate(sizeof *output);
    if (!output) return NULL;
    memset(output, 0, offsetof(mc_output, buffer));
    output->fd = output->folder = -1;
    return output;
}

mc_status mc_output_open_memory(mc_bytes_receiver *receive, void *context, mc_output **output) {
    *output = new_output();
    if (!*output) return MC_ERR_MEMORY;
    (*output)->receive = receive;
    (*output)->context = context;
    return MC_OK;
}

static mc_status keep_in_memory(mc_output *output, const void *bytes, size_t size) {
    if (output->error) return mc_fail(MC_ERR_MEMORY, "out of memory");
    mc_status status = mc_buffer_reserve(&output->memory, MC_MAX(output->position + size, 1));
    if (status != MC_OK) {
        output->error = ENOMEM;
        return status;
    }
    char *start = output->memory.data;
    if (output->position > output->buffered)
        memset(start + output->buffered, 0, output->position - output->buffered);
    if (size > 0) memcpy(start + output->position, bytes, size);
    output->position += size;
    output->buffered = MC_MAX(output->buffered, output->position);
    return MC_OK;
}

static mc_status give_memory(mc_output *output) {
    MC_TRY(keep_in_memory(output, NULL, 0));
    mc_buffer bytes = output->memory;
    output->memory = (mc_buffer){0};
    return output->receive(output->context, &bytes, (int64_t)output->buffered);
}

mc_status mc_output_open(const char *path, mc_output **output) {
    *output = NULL;
    if (!path) return mc_fail(MC_ERR_ARGUMENT, "the path is NULL");
    if (strlen(path) >= PATH_MAX) return report(path, ENAMETOOLONG);
    mc_output *opened = new_output();
    if (!opened) return MC_ERR_MEMORY;
    memcpy(opened->path, path, strlen(path));
    int error = start(opened);
    if (error)
        mc_output_discard(opened);
    else
        *output = opened;
    return report(path, error);
}

mc_status mc_output_open_file(const char *path, mc_output **output) {
    struct stat old;
    *output = NULL;
    if (path && stat(path, &old) == 0 && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode))
        return mc_fail(MC_ERR_IO, "cannot write \"%.1024s\" in parts: it is a pipe or a device", path);
    return mc_output_open(path, output);
}

mc_status mc_output_open_spool(const mc_output *output, mc_output **spool) {
    mc_output *opened = *spool = new_output();
    if (!opened) return MC_ERR_MEMORY;
    memcpy(opened->path, output->path, sizeof opened->path);
    opened->folder = output->folder;
    int error = create_hidden(opened);
    if (opened->temporary[0]) unlinkat(opened->folder, opened->temporary, 0);
    opened->temporary[0] = '\0';
    opened->folder = -1;
    if (!error) return MC_OK;
    mc_output_discard(opened);
    *spool = NULL;
    return report(output->path, error);
}

/* Memory, or else a place in a file. */
typedef struct {
    const char *bytes;
    int fd;
    off_t position;
} origin;

static void write_all(mc_output *output, origin from, size_t size) {
    for (size_t done = 0; done < size && !output->error;) {
        ssize_t written = from.bytes ? write(output->fd, from.bytes + done, size - done)
                                     : sendfile(output->fd, from.fd, &from.position, size - done);
        if (written > 0)
            done += written;
        else if (written == 0 || errno != EINTR)
            output->error = written == 0 ? EIO : errno;
    }
}

/* A closed pipe and a limit on file size each send the writing thread a signal that would kill the host. */
static void write_through(mc_output *output, origin from, size_t size) {
    if (!output->error && mc_check_interrupt() != MC_OK) output->error = ECANCELED;
    if (size == 0 || output->error) return;
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    write_all(output, from, size);
    if (output->error == EPIPE || output->error == EFBIG) {
        sigdelset(&fatal, output->error == EPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void flush(mc_output *output) {
    write_through(output, (origin){output->buffer}, output->buffered);
    output->buffered = 0;
}

mc_status mc_output_write(mc_output *output, const void *bytes, size_t size) {
    if (output->receive) return keep_in_memory(output, bytes, size);
    if (size > BUFFER_SIZE - output->buffered) flush(output);
    if (size >= BUFFER_SIZE) {
        write_through(output, (origin){bytes}, size);
    } else if (size > 0) {
        memcpy(output->buffer + output->buffered, bytes, size);
        output->buffered += size;
    }
    return report(output->path, output->error);
}

mc_status mc_output_seek(mc_output *output, int64_t position) {
    if (output->receive) {
        output->position = position;
        return MC_OK;
    }
    flush(output);
    if (!output->error && lseek(output->fd, position, SEEK_SET) < 0) output->error = errno;
    return report(output->path, output->error);
}

mc_status mc_output_append(mc_output *output, mc_output *spool) {
    flush(spool);
    off_t size = lseek(spool->fd, 0, SEEK_CUR);
    MC_TRY(report(spool->path, size < 0 ? errno : spool->error));
    flush(output);
    for (off_t done = 0; done < size && !output->error; done += MOVE_SIZE) {
        write_through(output, (origin){.fd = spool->fd, .position = done}, MC_MIN(size - done, MOVE_SIZE));
        /* Where the file system can, the disk never holds the bytes twice. */
        fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, done, MOVE_SIZE);
    }
    return report(output->path, output->error);
}

mc_status mc_output_reserve(mc_output *output, int64_t size) {
    flush(output);
    if (!output->error && fallocate(output->fd, 0, 0, size) != 0 && errno != EOPNOTSUPP && errno != EINTR)
        output->error = errno;
    return report(output->path, output->error);
}

static int locate(const mc_output *output, mc_output_address *address) {
    struct stat file;
    if (fstat(output->fd, &file) != 0) return errno;
    *address = (mc_output_address){.is_named = output->temporary[0], file.st_dev, file.st_ino};
    if (!address->is_named) {
        snprintf(address->path, sizeof address->path, "/proc/%d/fd/%d", getpid(), output->fd);
        return 0;
    }
    size_t longest = sizeof address->path - sizeof output->temporary - 1;
    ssize_t length = readlink(path_of_descriptor(output->folder).text, address->path, longest);
    if (length < 0 || (size_t)length == longest) return length < 0 ? errno : ENAMETOOLONG;
    snprintf(address->path + length, sizeof output->temporary + 1, "/%s", output->temporary);
    return 0;
}

mc_status mc_output_share(mc_output *output, bool must_be_named, mc_output_address *address) {
    int error = must_be_named && !output->temporary[0] ? claim_temporary(output, link_as) : 0;
    return report(output->path, error ? error : locate(output, address));
}

static _Atomic uint64_t last_inode;

uint64_t mc_output_last_inode(void) { return last_inode; }

static int publish(mc_output *output) {
    if (output->folder < 0) return 0;
    struct stat file;
    last_inode = fstat(output->fd, &file) == 0 ? file.st_ino : 0;
    if (!output->temporary[0]) {
        /* A link cannot replace a file, so that takes a temporary name after all, for an instant. */
        int error = link_as(output, output->name);
        if (error != EEXIST) return error;
        error = claim_temporary(output, link_as);
        if (error) return error;
    }
    int fd = output->fd;
    output->fd = -1;
    if (close(fd) != 0) return errno; /* where a network file system reports a full disk */
    if (renameat(output->folder, output->temporary, output->folder, output->name) != 0) return errno;
    output->temporary[0] = '\0';
    return 0;
}

static mc_status give_file(mc_output *output) {
    flush(output);
    return report(output->path, output->error ? output->error : publish(output));
}

mc_status mc_output_commit(mc_output *output) {
    mc_status status = output->receive ? give_memory(output) : give_file(output);
    mc_output_discard(output);
    return status;
}

void mc_output_discard(mc_output *output) {
    if (!output) return;
    if (output->fd >= 0) close(output->fd);
    if (output->temporary[0]) unlinkat(output->folder, output->temporary, 0);
    if (output->folder >= 0) close(output->folder);
    mc_buffer_free(&output->memory);
    mc_record_free(output);
}
