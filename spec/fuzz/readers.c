/* A libFuzzer target for each file parser. FUZZ_FORMAT names the parser, and FUZZ_FOLDER an empty folder.
 * An input is a file. What follows a line "--data--" in it becomes the data files that a header may name. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mooncube_private.h"

enum { MEMORY_LIMIT = 64 << 20 };

typedef struct {
    const char *name, *file;
    const char *header_file; /* its name when it comes with data files */
} format;

static const format formats[] = {
    {"nifti", "input.nii", "input.hdr"},
    {"npy", "input.npy"},
    {"mrc", "input.mrc"},
    {"tiff", "input.tif"},
    {"imagej", "input.tif"},
    {"ome", "input.tif"},
    {"shaped", "input.tif"},
    {"micromanager", "input.tif"},
    {"nrrd", "input.nrrd", "input.nhdr"},
    {"metaimage", "input.mha", "input.mhd"},
    {"vtk", "input.vtk"},
};
static const char *const data_files[] = {"input.img", "data.raw", "data.1", "data.2"};
static const char data_mark[] = "\n--data--\n";

static const format *chosen;
static char folder[PATH_MAX / 2];

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s\n", what);
    abort();
}

typedef struct {
    char text[PATH_MAX];
} file_path;

static file_path path_of(const char *name) {
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

/* A header can name any file on the machine. The library opens only those in the folder, and only to read. */
int __wrap_open64(const char *path, int flags, ...) {
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) == 0 && path[length] == '/' && !strstr(path + length, "..")) {
        require((flags & O_ACCMODE) == O_RDONLY, "a reader opened a file for writing");
        return open(path, flags & ~O_CREAT);
    }
    errno = ENOENT;
    return -1;
}

/* Emptying a file first would make some file systems flush it on closing. */
static void write_file(const char *name, const void *head, size_t head_size, const void *rest, size_t size) {
    int fd = open(path_of(name).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    require(fd >= 0 && write(fd, head, head_size) == (ssize_t)head_size &&
                write(fd, rest, size) == (ssize_t)size && ftruncate(fd, (off_t)(head_size + size)) == 0 &&
                close(fd) == 0,
            "cannot write the input");
}

/* A TIFF with 12 images of 2 by 2 bytes, whose description is the input. The first `listed` have directories.
 */
static void write_described(const uint8_t *text, size_t size, uint32_t listed) {
    enum { TEXT = 2, LONG = 4, TAG_COUNT = 7, IMAGES = 12 };
    typedef struct __attribute__((packed)) {
        uint16_t count;
        struct __attribute__((packed)) {
            uint16_t tag, type;
            uint32_t count, value;
        } tags[TAG_COUNT];
        uint32_t next;
    } directory;
    typedef struct __attribute__((packed)) {
        char mark[4];
        uint32_t first;
        directory directories[IMAGES];
        uint8_t samples[4 * IMAGES];
    } tiff;
    tiff head = {"II*", offsetof(tiff, directories)};
    for (uint32_t n = 0; n < listed; n++)
        head.directories[n] = (directory){TAG_COUNT,
                                          {{256, LONG, 1, 2},
                                           {257, LONG, 1, 2},
                                           {258, LONG, 1, 8},
                                           {262, LONG, 1, 1},
                                           {270, TEXT, size, sizeof head},
                                           {273, LONG, 1, offsetof(tiff, samples) + (size_t)4 * n},
                                           {279, LONG, 1, 4}},
                                          n + 1 < listed ? head.first + (n + 1) * sizeof(directory) : 0};
    write_file(chosen->file, &head, sizeof head, text, size);
}

static const char *write_input(const uint8_t *bytes, size_t size) {
    bool is_imagej = strcmp(chosen->name, "imagej") == 0;
    if (is_imagej || strcmp(chosen->name, "ome") == 0 || strcmp(chosen->name, "shaped") == 0) {
        write_described(bytes, size, is_imagej ? 1 : 12);
        return chosen->file;
    }
    const uint8_t *mark = chosen->header_file ? memmem(bytes, size, data_mark, strlen(data_mark)) : NULL;
    const uint8_t *data = mark ? mark + strlen(data_mark) : bytes + size;
    const char *name = mark ? chosen->header_file : chosen->file;
    write_file(name, "", 0, bytes, mark ? (size_t)(mark + 1 - bytes) : size);
    if (chosen->header_file) write_file(data_files[0], "", 0, data, bytes + size - data);
    return name;
}

static bool have_same_bytes(const mc_array *a, const mc_array *b) {
    mc_array_info about;
    mc_array_describe(a, &about);
    size_t size = (size_t)about.size * mc_dtype_size(about.dtype);
    char *bytes = malloc(2 * size);
    mc_status status = bytes ? mc_to_bytes(a, bytes, size) : MC_ERR_MEMORY;
    if (status == MC_OK) status = mc_to_bytes(b, bytes + size, size);
    bool same = status == MC_ERR_MEMORY || (status == MC_OK && memcmp(bytes, bytes + size, size) == 0);
    free(bytes);
    return same;
}

/* Reads the volume in a few slabs. `whole` is empty if it could not be loaded. */
static mc_status stream(const char *path, const mc_volume_options *options, const mc_array *whole) {
    mc_slabs *slabs;
    mc_status status = mc_slabs_open(path, options, &slabs);
    if (status != MC_OK) return status;
    mc_slabs_info info;
    mc_slabs_describe(slabs, &info);
    const int64_t *extent = info.volume.extent, total = extent[info.axis];
    mc_range ranges[3] = {{0, extent[0], 1}, {0, extent[1], 1}, {0, extent[2], 1}},
             *range = &ranges[info.axis];
    mc_array planes = {0}, expected = {0};
    for (; status == MC_OK && range->first < total; range->first += range->count) {
        range->count = (total - range->first + 1) / 2;
        status = mc_slabs_read(slabs, range->first, range->count, &planes);
        if (status == MC_OK && whole->view)
            require(mc_slice(whole, ranges, 3, &expected) == MC_OK && have_same_bytes(&expected, &planes),
                    "a slab differs from the loaded volume");
    }
    mc_array_release(&expected);
    mc_array_release(&planes);
    mc_slabs_close(slabs);
    return status;
}

static void load(const char *path, const mc_volume_options *options, const mc_volume_info *described) {
    mc_array data = {0};
    mc_volume_info loaded;
    mc_status status = mc_load_volume(path, options, &data, &loaded), streamed = stream(path, options, &data);
    bool reads_all = described->count == 1 && options->crop[2].step == 0;
    require(!reads_all || status != MC_ERR_FORMAT || streamed != MC_OK, "a damaged volume was streamed");
    if (status != MC_OK) return;
    require(streamed == MC_OK || streamed == MC_ERR_MEMORY, "a volume that loads could not be streamed");
    require(loaded.dtype == described->dtype && loaded.extent[0] == described->extent[0] &&
                loaded.extent[1] == described->extent[1],
            "the volume is not what the header described");
    require(mc_affine_check(&loaded.affine) == MC_OK, "the volume has an unusable affine");
    mc_array_release(&data);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    const char *name = getenv("FUZZ_FORMAT"), *given = getenv("FUZZ_FOLDER");
    for (size_t row = 0; name && row < sizeof formats / sizeof formats[0]; row++)
        if (strcmp(name, formats[row].name) == 0) chosen = &formats[row];
    require(chosen && given && snprintf(folder, sizeof folder, "%s", given) < (int)sizeof folder,
            "set FUZZ_FORMAT and FUZZ_FOLDER, as tools/fuzz does");
    write_file(data_files[0], "", 0, "", 0);
    for (size_t i = 1; i < sizeof data_files / sizeof data_files[0]; i++)
        require(link(path_of(data_files[0]).text, path_of(data_files[i]).text) == 0 || errno == EEXIST,
                "cannot make the data files");
    mc_set_threads(1);
    mc_set_memory_limit(MEMORY_LIMIT);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    file_path path = path_of(write_input(bytes, size));
    mc_volume_info info;
    if (mc_volume_describe(path.text, NULL, &info) == MC_OK) {
        load(path.text, &(mc_volume_options){0}, &info);
        mc_volume_options last_slice = {.index = info.count - 1};
        if (mc_volume_describe(path.text, &last_slice, &info) == MC_OK) {
            last_slice.crop[2] = (mc_range){info.extent[2] - 1, 1, 1};
            load(path.text, &last_slice, &info);
        }
    }
    mc_array array = {0};
    if (strcmp(chosen->name, "npy") == 0) mc_load(path.text, MC_CPU, &array);
    mc_array_release(&array);

    mc_stats stats;
    mc_get_stats(&stats);
    require(stats.live_bytes == 0, "memory was not given back");
    return 0;
}
