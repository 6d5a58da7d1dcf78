#include "cpu/compiler.h"

#include "core/helper_program.h"
#include "core/memory.h"
#include "cpu/isa.h"
#include "jit/embedded.h"
#include "jit/loaded.h"
#include "jit/source_text.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127, SHOWN_BYTES = 1200 };

/* Hosts reap their children themselves, so the status comes through the pipe. Neither the folder nor $CC is
 * ever parsed as a command: they are only split into words. */
static const char SCRIPT[] = "set -f; export PATH=\"$3\"; cd \"$1\" && { $2 -I. -o kernel.so kernel.c -lm "
                             "2>&1; printf '\\n%03d' $?; }";

static const char *setting(const char *name, const char *otherwise) {
    const char *value = secure_getenv(name);
    return value && *value ? value : otherwise;
}

static mc_status write_source(int folder, const char *name, const char *text) {
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool is_complete = file >= 0 && dprintf(file, "%s", text) >= 0;
    if (file >= 0) is_complete &= close(file) == 0;
    return is_complete ? MC_OK : mc_fail(MC_ERR_IO, "cannot write a kernel's source: %s", strerror(errno));
}

static void make_parents(int folder, const char *name) {
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        char parent[NAME_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - name), name);
        mkdirat(folder, parent, 0700);
    }
}

/* Only the headers that the text leads to: writing and removing them all takes much of a short compilation.
 */
static mc_status write_headers(int folder, const char *text) { // NOLINT(misc-no-recursion): a few levels
    for (int n = 0; n < mc_kernel_sources.count; n++) {
        const char *name = mc_kernel_sources.names[n];
        if (!strstr(text, name) || faccessat(folder, name, F_OK, 0) == 0) continue;
        make_parents(folder, name);
        MC_TRY(write_source(folder, name, mc_kernel_sources.texts[n]));
        MC_TRY(write_headers(folder, mc_kernel_sources.texts[n]));
    }
    return MC_OK;
}

/* The child gets the host's environment with a PATH: nginx clears that. */
static int spawn_shell(const char *folder, const char *command, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int refusal = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!refusal) refusal = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    const char *path = setting("PATH", "/usr/local/bin:/usr/bin:/bin");
    const char *arguments[] = {"/bin/sh", "-c", SCRIPT, "sh", folder, command, path, NULL};
    if (!refusal) refusal = mc_spawn(arguments, environ, &actions, 0, child);
    posix_spawn_file_actions_destroy(&actions);
    return refusal;
}

static mc_status judge(const char *output, const char *command) {
    const char *last_line = strrchr(output, '\n');
    long status = last_line && last_line[1] ? strtol(last_line + 1, NULL, 10) : -1;
    if (status == 0) return MC_OK;
    if (status == NOT_FOUND || status == NOT_EXECUTABLE)
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "Lua kernels on the CPU need a C compiler, and \"%.*s\" cannot be run; install gcc, or "
            "name one in CC",
            (int)strcspn(command, " "), command);
    return mc_fail(MC_ERR_UNSUPPORTED, "the C compiler failed: %.*s", SHOWN_BYTES, output);
}

static mc_status run_compiler(const char *folder, const char *command) {
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0) return mc_fail(MC_ERR_IO, "cannot make a pipe: %s", strerror(errno));
    int refusal = spawn_shell(folder, command, ends[1], &child);
    close(ends[1]);

    mc_source_text text = {0};
    char piece[1024];
    mc_source_add(&text, "%s", "");
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(ends[0], piece, sizeof piece))) > 0;)
        mc_source_add(&text, "%.*s", (int)size, piece);
    close(ends[0]);
    if (!refusal) TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));

    const char *output = NULL;
    mc_status status = refusal ? mc_fail(MC_ERR_IO, "cannot start the C compiler: %s", strerror(refusal))
                               : mc_source_read(&text, &output);
    if (status == MC_OK) status = judge(output, command);
    mc_source_free(&text);
    return status;
}

static mc_status read_image(int folder, void **image, size_t *size) {
    struct stat status;
    int file = openat(folder, "kernel.so", O_RDONLY | O_CLOEXEC);
    *size = file >= 0 && fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    *image = *size ? malloc(*size) : NULL;
    bool is_complete = *image && read(file, *image, *size) == (ssize_t)*size;
    if (file >= 0) close(file);
    return is_complete ? MC_OK : mc_fail(MC_ERR_IO, "the C compiler left no library that can be read");
}

/* Unlike nftw this allocates nothing, so it also cleans up when memory has run out. */
static void remove_tree(int parent, const char *name) { // NOLINT(misc-no-recursion): a few levels
    if (unlinkat(parent, name, 0) == 0) return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    _Alignas(struct dirent64) char listing[4096];
    for (ssize_t size; (size = getdents64(folder, listing, sizeof listing)) > 0;)
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(listing + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_tree(folder, entry->d_name);
            at += entry->d_reclen;
        }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static mc_status compile(const mc_build *build, void **image, size_t *size) {
    char path[PATH_MAX];
    const char *temporary = setting("TMPDIR", "/tmp");
    snprintf(path, sizeof path, "%s/mooncube-XXXXXX", temporary);
    if (!mkdtemp(path))
        return mc_fail(MC_ERR_IO, "cannot make a folder in %s to compile in: %s", temporary, strerror(errno));
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    errno = 0;
    mc_status status = write_headers(folder, build->source);
    if (status == MC_OK) status = write_source(folder, "kernel.c", build->source);
    if (status == MC_OK) status = run_compiler(path, build->settings);
    if (status == MC_OK) status = read_image(folder, image, size);
    status = mc_blame_memory(status);
    if (folder >= 0) close(folder);
    remove_tree(AT_FDCWD, path);
    return status;
}

/* From memory, which works where no folder may hold programs. The loader knows libraries by name, and
 * descriptors are used again: so each load spells the path differently, with a counter's bits. */
static mc_status load(const mc_build *build, const void *image, size_t size, void **function) {
    static _Atomic uint32_t loads;
    int file = memfd_create("mooncube-kernel", MFD_CLOEXEC);
    if (file < 0 || write(file, image, size) != (ssize_t)size) {
        mc_set_message("cannot hold a kernel in memory: %s", strerror(errno));
        if (file >= 0) close(file);
        return MC_ERR_IO;
    }
    char path[128], *end = stpcpy(path, "/proc/self/fd/");
    for (uint32_t bits = ++loads; bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : "/");
    sprintf(end, "%d", file);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    close(file);
    *function = library ? dlsym(library, build->symbol) : NULL;
    return *function ? MC_OK : mc_fail(MC_ERR_IO, "cannot load a kernel: %s", dlerror());
}

#ifdef MC_HAVE_LIBMVEC
#define VECTOR_MATHS \
    " -DMC_HAVE_LIBMVEC -fno-builtin-sin -fno-builtin-cos -fno-builtin-sinf -fno-builtin-cosf"
#else
#define VECTOR_MATHS ""
#endif

mc_status mc_cpu_build(const char *source, const char *symbol, bool fast, void **function) {
    mc_source_text command = {0};
    mc_source_add(
        &command,
        "%s -std=gnu11 -O3 -w -pipe -shared -fPIC -nostartfiles -fvisibility=hidden -fno-math-errno "
        "-fno-trapping-math -fno-strict-aliasing -ffp-contract=%s %s",
        setting("CC", "cc"), fast ? "fast" VECTOR_MATHS : "off", mc_cpu->compiler_flags);
    mc_build build = {MC_CPU, source, symbol, NULL, compile, load};
    mc_status status = mc_source_read(&command, &build.settings);
    if (status == MC_OK) status = mc_find_code(&build, function);
    mc_source_free(&command);
    return status;
}
