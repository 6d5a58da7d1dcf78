/* An entry is a header, the whole key, then the image; so two keys with one hash cannot be confused. */
#include "jit/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>

#include "mooncube_private.h"

enum { MOST_BYTES = 256 << 20, NAME_SIZE = 64 };

static const mc_cache_shelf kernels = {"", ".mckernel", INT_MAX, .writes_between_prunings = 64};

typedef struct {
    uint64_t key_size, image_size, checksum;
} header;

uint64_t mc_hash_text(const char *text) {
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

bool mc_cache_folder(char *path, size_t size) {
    static const char *const places[][2] = {
        {"MOONCUBE_CACHE", ""}, {"XDG_CACHE_HOME", "/mooncube"}, {"HOME", "/.cache/mooncube"}};
    for (size_t n = 0; n < sizeof places / sizeof *places; n++) {
        const char *base = secure_getenv(places[n][0]);
        if (base && *base) return (size_t)snprintf(path, size, "%s%s", base, places[n][1]) < size;
    }
    return false;
}

/* Entries are code that we run, so nobody else may be able to write them. */
static bool is_private(int descriptor, struct stat *status) {
    return fstat(descriptor, status) == 0 && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int open_folder(const mc_cache_shelf *shelf, bool create) {
    char path[PATH_MAX];
    if (!mc_cache_folder(path, sizeof path - strlen(shelf->folder))) return -1;
    memcpy(path + strlen(path), shelf->folder, strlen(shelf->folder) + 1);
    for (char *slash = strchr(path + 1, '/'); create && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    if (create) mkdir(path, 0700);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void name_entry(const mc_cache_shelf *shelf, const char *key, char name[NAME_SIZE]) {
    snprintf(name, NAME_SIZE, "%016llx%s", (unsigned long long)mc_hash_text(key), shelf->suffix);
}

static void *read_entry(int file, const char *key, size_t *size) {
    struct stat status;
    header head;
    if (!is_private(file, &status) || status.st_size > MOST_BYTES ||
        read(file, &head, sizeof head) != sizeof head)
        return NULL;
    size_t body_size = (size_t)status.st_size - sizeof head;
    if (head.key_size != strlen(key) || body_size <= head.key_size ||
        head.image_size != body_size - head.key_size)
        return NULL;
    unsigned char *body = malloc(body_size);
    if (body && read(file, body, body_size) == (ssize_t)body_size && !memcmp(body, key, head.key_size) &&
        crc32_z(0, body + head.key_size, head.image_size) == head.checksum) {
        futimens(file, NULL); /* pruning takes the longest unused */
        *size = head.image_size;
        return memmove(body, body + head.key_size, head.image_size);
    }
    free(body);
    return NULL;
}

void *mc_shelf_read(const mc_cache_shelf *shelf, const char *key, size_t *size) {
    char name[NAME_SIZE];
    name_entry(shelf, key, name);
    int folder = open_folder(shelf, false);
    if (folder < 0) return NULL;
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    close(folder);
    if (file < 0) return NULL;
    void *image = read_entry(file, key, size);
    close(file);
    return image;
}

typedef struct {
    const char *name;
    time_t used;
    off_t bytes;
} entry;

static int by_use(const void *a, const void *b) {
    time_t first = ((const entry *)a)->used, second = ((const entry *)b)->used;
    return (first > second) - (first < second);
}

/* Past a limit, three quarters of it stay. */
static void prune(const mc_cache_shelf *shelf, int folder) {
    struct dirent **found;
    int count = scandirat(folder, ".", &found, NULL, NULL), ours = 0;
    if (count < 0) return;
    entry *entries = calloc((size_t)count + 1, sizeof *entries);
    off_t total = 0;
    for (int n = 0; entries && n < count; n++) {
        if (!strstr(found[n]->d_name, shelf->suffix)) continue;
        struct stat status = {0};
        fstatat(folder, found[n]->d_name, &status, AT_SYMLINK_NOFOLLOW);
        entries[ours++] = (entry){found[n]->d_name, status.st_mtime, status.st_size};
        total += status.st_size;
    }
    if (entries && (total > MOST_BYTES || ours > shelf->most_entries)) {
        qsort(entries, (size_t)ours, sizeof *entries, by_use);
        for (int n = 0;
             n < ours && (total > (off_t)MOST_BYTES / 4 * 3 || ours - n > shelf->most_entries / 4 * 3); n++)
            if (unlinkat(folder, entries[n].name, 0) == 0) total -= entries[n].bytes;
    }
    for (int n = 0; n < count; n++)
        free(found[n]);
    free(found);
    free(entries);
}

void mc_shelf_write(const mc_cache_shelf *shelf, const char *key, const void *image, size_t size) {
    static _Atomic unsigned writes;
    unsigned number = writes++;
    int folder = open_folder(shelf, true);
    if (folder < 0) return;
    if (number % shelf->writes_between_prunings == 0) prune(shelf, folder);

    char name[NAME_SIZE], draft[2 * NAME_SIZE];
    name_entry(shelf, key, name);
    snprintf(draft, sizeof draft, "%s.%d.%u", name, (int)getpid(), number);
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) {
        header head = {strlen(key), size, crc32_z(0, image, size)};
        struct iovec sections[] = {{&head, sizeof head}, {(void *)key, head.key_size}, {(void *)image, size}};
        bool complete = writev(file, sections, 3) == (ssize_t)(sizeof head + head.key_size + size);
        if (close(file) != 0 || !complete || renameat(folder, draft, folder, name) != 0)
            unlinkat(folder, draft, 0);
    }
    close(folder);
}

void *mc_cache_read(const char *key, size_t *size) { return mc_shelf_read(&kernels, key, size); }

void mc_cache_write(const char *key, const void *image, size_t size) {
    mc_shelf_write(&kernels, key, image, size);
}
