/* Preloaded, it makes every file system refuse O_TMPFILE, as NFS and FAT do. */
#include <errno.h>
#include <linux/fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int openat64(int folder, const char *path, int flags, ...) {
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        fputs("refused O_TMPFILE\n", stderr);
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    return (int)syscall(SYS_openat, folder, path, flags, mode);
}
