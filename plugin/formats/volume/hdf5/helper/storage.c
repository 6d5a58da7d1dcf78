/* Checks that a dataset's samples can all be had. libhdf5 makes up those of a missing or short file. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/volume/hdf5/helper/helper.h"

enum { DEEPEST_SOURCE = 4 };

typedef struct {
    char text[2 * PATH_MAX];
} path;

static path beside(hid_t dataset, const char *name) {
    path found;
    checked(H5Fget_name(dataset, found.text, PATH_MAX));
    char *slash = strrchr(found.text, '/');
    (void)snprintf(slash && *name != '/' ? slash + 1 : found.text, PATH_MAX, "%s", name);
    return found;
}

/* Gives how many of them may shrink a chunk. */
static int check_filters(hid_t creation) {
    int packers = 0;
    for (int n = 0; n < H5Pget_nfilters(creation); n++) {
        char name[64] = "";
        H5Z_filter_t filter =
            (H5Z_filter_t)checked(H5Pget_filter2(creation, n, NULL, NULL, NULL, sizeof name, name, NULL));
        if (H5Zfilter_avail(filter) <= 0)
            refuse(MC_ERR_UNSUPPORTED,
                   "its filter %d (%s) is not in this build, and no plugin is loaded; save it with gzip",
                   filter, *name ? name : "unnamed");
        packers += filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32;
    }
    return packers;
}

static void check_external_files(hid_t dataset, hid_t creation) {
    hid_t space = checked(H5Dget_space(dataset)), type = checked(H5Dget_type(dataset));
    double left = (double)H5Sget_simple_extent_npoints(space) * (double)H5Tget_size(type);
    H5Sclose(space);
    H5Tclose(type);
    for (int n = 0; n < H5Pget_external_count(creation) && left > 0; n++) {
        char name[PATH_MAX] = "";
        off_t offset;
        hsize_t size;
        checked(H5Pget_external(creation, n, sizeof name - 1, name, &offset, &size));
        int descriptor = open(beside(dataset, name).text, O_RDONLY);
        struct stat about;
        if (descriptor < 0 || fstat(descriptor, &about) != 0)
            refuse(MC_ERR_IO, "its data file \"%.512s\" is missing", name);
        close(descriptor);
        double held = (double)size < left ? (double)size : left;
        if ((double)about.st_size < (double)offset + held)
            refuse(MC_ERR_FORMAT, "its data file \"%.512s\" is truncated", name);
        left -= held;
    }
}

/* Like libhdf5, it looks beside the dataset for a file that has moved with it. */
static hid_t open_source_file(hid_t dataset, const char *name) {
    if (strcmp(name, ".") == 0) return checked(H5Iget_file_id(dataset));
    hid_t file = H5Fopen(beside(dataset, name).text, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0 && *name == '/')
        file = H5Fopen(beside(dataset, strrchr(name, '/') + 1).text, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0) refuse(MC_ERR_IO, "its data file \"%.512s\" is missing or damaged", name);
    return file;
}

static void check_sources(hid_t dataset, hid_t creation, int depth, mc_shape *chunk) {
    if (depth == DEEPEST_SOURCE)
        refuse(MC_ERR_UNSUPPORTED, "its virtual datasets are nested more than %d deep", depth);
    size_t count;
    checked(H5Pget_virtual_count(creation, &count));
    for (size_t n = 0; n < count; n++) {
        char file_name[PATH_MAX] = "", name[PATH_MAX] = "";
        checked(H5Pget_virtual_filename(creation, n, file_name, sizeof file_name - 1));
        checked(H5Pget_virtual_dsetname(creation, n, name, sizeof name - 1));
        if (strchr(file_name, '%') || strchr(name, '%'))
            refuse(MC_ERR_UNSUPPORTED,
                   "a virtual dataset whose sources are named by a pattern is not supported");
        hid_t file = open_source_file(dataset, file_name);
        if (H5Oexists_by_name(file, name, H5P_DEFAULT) <= 0)
            refuse(MC_ERR_FORMAT, "its data file \"%.512s\" has no dataset \"%.512s\"", file_name, name);
        H5Dclose(open_checked(file, name, depth + 1, chunk));
        H5Fclose(file);
    }
}

static void note_chunks(hid_t dataset, hid_t creation, int packers, mc_shape *first) {
    hsize_t extents[H5S_MAX_RANK];
    int ndim = (int)checked(H5Pget_chunk(creation, H5S_MAX_RANK, extents));
    hid_t type = checked(H5Dget_type(dataset));
    double bytes = (double)H5Tget_size(type);
    H5Tclose(type);
    for (int n = 0; n < ndim; n++)
        bytes *= (double)extents[n];
    expect_chunks_of(packers > 1 ? 0 : bytes);
    if (first->ndim > 0) return;
    for (; first->ndim < ndim && first->ndim < MC_MAX_AXES; first->ndim++)
        first->extent[first->ndim] = (int64_t)extents[first->ndim];
}

hid_t open_checked(hid_t file, const char *name, int depth, mc_shape *chunk) {
    hid_t dataset = checked(H5Dopen2(file, name, H5P_DEFAULT)),
          creation = checked(H5Dget_create_plist(dataset));
    H5D_layout_t layout = H5Pget_layout(creation);
    int packers = check_filters(creation);
    check_external_files(dataset, creation);
    if (layout == H5D_VIRTUAL) check_sources(dataset, creation, depth, chunk);
    if (layout == H5D_CHUNKED) note_chunks(dataset, creation, packers, chunk);
    H5Pclose(creation);
    return dataset;
}
