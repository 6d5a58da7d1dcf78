/* The socket to the library, and the guard on opening files, which asks over it. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/volume/hdf5/helper/helper.h"

void receive_bytes(void *bytes, size_t size) {
    for (ssize_t got; size > 0; size -= got, bytes = (char *)bytes + got)
        if ((got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, size))) <= 0) _exit(0);
}

void send_bytes(const void *bytes, size_t size) {
    for (ssize_t sent; size > 0; size -= sent, bytes = (const char *)bytes + sent)
        if ((sent = TEMP_FAILURE_RETRY(write(STDIN_FILENO, bytes, size))) <= 0) _exit(0);
}

void refuse(mc_status status, const char *format, ...) {
    mc_hdf5_reply reply = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reply.text, sizeof reply.text, format, arguments);
    va_end(arguments);
    send_bytes(&reply, sizeof reply);
    _exit(0);
}

static herr_t refuse_with_cause(unsigned place, const H5E_error2_t *error, void *unused) {
    (void)place, (void)unused;
    if (error->min_num == H5E_NOTHDF5) refuse(MC_ERR_FORMAT, "it is not an HDF5 file");
    refuse(MC_ERR_FORMAT, "it is truncated or damaged: %.300s", error->desc ? error->desc : "");
}

int64_t checked(int64_t outcome) {
    if (outcome >= 0) return outcome;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, refuse_with_cause, NULL);
    refuse(MC_ERR_FORMAT, "it is truncated or damaged");
}

static bool is_guarding, was_asked;
static int failure;

void guard_files(void) { is_guarding = true; }

void check_guard(void) {
    if (!was_asked)
        refuse(MC_ERR_UNSUPPORTED, "this build of libhdf5 opens files in a way that cannot be watched");
    if (failure) refuse(MC_ERR_IO, "a file that it names cannot be opened: %s", strerror(failure));
}

/* libhdf5 has a callback for external links, but none for the sources of virtual datasets or for external
 * storage, and it tries several folders for each. All of them end in this call, which takes the place of the
 * C library's. */
__attribute__((visibility("default"))) int guarded_open(const char *path, int flags, ...) __asm__("open");
int guarded_open(const char *path, int flags, ...) {
    bool may = !is_guarding;
    if (is_guarding) {
        mc_hdf5_reply question = {.asks_leave = true};
        (void)snprintf(question.text, sizeof question.text, "%s", path);
        send_bytes(&question, sizeof question);
        receive_bytes(&may, sizeof may);
        was_asked = true;
    }
    errno = ENOENT;
    if (!may || (flags & O_ACCMODE) != O_RDONLY) return -1;
    int descriptor = openat(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0 && is_guarding) failure = errno;
    return descriptor;
}
__attribute__((visibility("default"), alias("open"))) int guarded_open64(const char *path, int flags,
                                                                         ...) __asm__("open64");
