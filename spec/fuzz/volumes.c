/* A target for each volume format, and for each convention of a TIFF's description. An input is a file. What
 * follows a line "--data--" in it becomes the data files that a header may name. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/volume/registry.h"
#include "spec/fuzz/fuzz.h"

enum { TIFF_IMAGES = 12, MOST_DECODED_BYTES = 1 << 20, MOST_ZARR_SAMPLES = 1 << 12 };

/* A TIFF with 12 images of 2 by 2 bytes, whose description is the input. The first `listed` have directories.
 */
static fuzz_path write_described(const uint8_t *text, size_t size, uint32_t listed) {
    enum { TEXT = 2, LONG = 4, TAG_COUNT = 7 };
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
        directory directories[TIFF_IMAGES];
        uint8_t samples[4 * TIFF_IMAGES];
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
    fuzz_path path = fuzz_path_of("input", ".tif");
    fuzz_write(&path, &head, sizeof head, text, size);
    return path;
}

static const char data_mark[] = "\n--data--\n";

static void write_data_files(const uint8_t *bytes, size_t size) {
    static const char *const other_names[] = {"data.raw", "data.1", "data.2"};
    static bool are_linked;
    fuzz_path first = fuzz_path_of("input", ".img");
    fuzz_write(&first, "", 0, bytes, size);
    for (size_t n = 0; !are_linked && n < sizeof other_names / sizeof *other_names; n++)
        fuzz_require(link(first.text, fuzz_path_of(other_names[n], "").text) == 0 || errno == EEXIST,
                     "cannot make the data files");
    are_linked = true;
}

static fuzz_path write_input(const mc_format *format, const uint8_t *bytes, size_t size) {
    const uint8_t *mark = format->header_extension ? memmem(bytes, size, data_mark, strlen(data_mark)) : NULL;
    const uint8_t *data = mark ? mark + strlen(data_mark) : bytes + size;
    fuzz_path path = fuzz_path_of("input", mark ? format->header_extension : format->extensions[0]);
    fuzz_write(&path, "", 0, bytes, mark ? (size_t)(mark + 1 - bytes) : size);
    if (format->header_extension) write_data_files(data, bytes + size - data);
    return path;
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

/* Reads the volume in a few slabs. `loaded` is empty if it could not be loaded. */
static mc_status stream(const char *path, const mc_volume_options *options, const mc_array *loaded) {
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
        if (status == MC_OK && loaded->view)
            fuzz_require(mc_slice(loaded, ranges, 3, &expected) == MC_OK &&
                             have_same_bytes(&expected, &planes),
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
    fuzz_require(!reads_all || status != MC_ERR_FORMAT || streamed != MC_OK, "a damaged volume was streamed");
    if (status != MC_OK) return;
    fuzz_require(streamed == MC_OK || streamed == MC_ERR_MEMORY, "a volume that loads could not be streamed");
    fuzz_require(loaded.dtype == described->dtype && loaded.extent[0] == described->extent[0] &&
                     loaded.extent[1] == described->extent[1],
                 "the volume is not what the header described");
    fuzz_require(mc_affine_check(&loaded.affine) == MC_OK, "the volume has an unusable affine");
    mc_array_release(&data);
}

static void read_file(fuzz_path path) {
    mc_volume_info info;
    if (mc_volume_describe(path.text, NULL, &info) != MC_OK) return;
    load(path.text, &(mc_volume_options){0}, &info);
    mc_volume_options last_slice = {.index = info.count - 1};
    if (mc_volume_describe(path.text, &last_slice, &info) != MC_OK) return;
    last_slice.crop[2] = (mc_range){info.extent[2] - 1, 1, 1};
    load(path.text, &last_slice, &info);
}

static void test_format(const void *context, const uint8_t *bytes, size_t size) {
    const mc_format *format = context;
    fuzz_path path = write_input(format, bytes, size);
    read_file(path);
    mc_array array = {0};
    if (format->write_array) mc_load(path.text, MC_CPU, &array);
    if (format->self_contained) {
        char name[32];
        mc_volume_info info;
        snprintf(name, sizeof name, "%s%s", format->extensions[0] + 1,
                 mc_starts_gzip(bytes, (int64_t)size) ? ".gz" : "");
        mc_decode_volume(bytes, (int64_t)size, name, MOST_DECODED_BYTES, MC_CPU, &array, &info);
    }
    mc_array_release(&array);
}

/* The input is a picture, and both slices of a folder. */
static void test_pictures(const void *context, const uint8_t *bytes, size_t size) {
    (void)context;
    fuzz_path folder = fuzz_path_of("slices", ""),
              slices[] = {fuzz_path_of("slices/1", ".png"), fuzz_path_of("slices/2", ".png")};
    fuzz_require(mkdir(folder.text, S_IRWXU) == 0 || errno == EEXIST, "cannot make the folder");
    for (int n = 0; n < 2; n++)
        fuzz_write(&slices[n], "", 0, bytes, size);
    read_file(folder);
    mc_array image = {0};
    mc_load(slices[0].text, MC_CPU, &image);
    mc_array_release(&image);
}

static void test_description(const void *listed, const uint8_t *text, size_t size) {
    read_file(write_described(text, size, *(const uint32_t *)listed));
}

/* The input is a group's metadata, its array's, and that array's first chunk, parted by lines "--data--". */
static void test_zarr(const void *names, const uint8_t *bytes, size_t size) {
    mkdir(fuzz_path_of("input.zarr", "").text, S_IRWXU);
    mkdir(fuzz_path_of("input.zarr/0", "").text, S_IRWXU);
    static const char group[] = "{\"zarr_format\": 2}";
    fuzz_path marker = fuzz_path_of("input.zarr/.zgroup", "");
    fuzz_write(&marker, "", 0, group, strlen(group));
    for (const char *const *name = names; *name; name++) {
        const uint8_t *mark = memmem(bytes, size, data_mark, strlen(data_mark));
        size_t length = mark ? (size_t)(mark - bytes) : size,
               taken = mark ? length + strlen(data_mark) : size;
        fuzz_path path = fuzz_path_of("input.zarr/", *name);
        fuzz_write(&path, "", 0, bytes, length);
        bytes += taken;
        size -= taken;
    }
    /* A few bytes can describe any number of missing chunks, and each is looked for. */
    fuzz_path path = fuzz_path_of("input.zarr", "");
    mc_volume_info info;
    if (mc_volume_describe(path.text, NULL, &info) != MC_OK) return;
    if (info.extent[0] * info.extent[1] * info.extent[2] <= MOST_ZARR_SAMPLES) read_file(path);
}

void fuzz_add_volume_targets(void) {
    static const uint32_t first_page = 1, all_pages = TIFF_IMAGES;
    for (const mc_volume_format_row *row = mc_volume_formats; row->name; row++)
        if (!row->format->has_no_parser && !row->format->write)
            fuzz_add_target(row->name, row->format == &mc_pictures_format ? test_pictures : test_format,
                            row->format, row->format->saved_as);
    static const char *const zarr_2[] = {".zattrs", "0/.zarray", "0/0.0.0", NULL};
    static const char *const zarr_3[] = {"zarr.json", "0/zarr.json", "0/c.0.0.0", NULL};
    fuzz_add_target("zarr2", test_zarr, zarr_2, NULL);
    fuzz_add_target("zarr3", test_zarr, zarr_3, NULL);
    fuzz_add_target("imagej", test_description, &first_page, NULL);
    fuzz_add_target("ome", test_description, &all_pages, NULL);
    fuzz_add_target("shaped", test_description, &all_pages, NULL);
}
