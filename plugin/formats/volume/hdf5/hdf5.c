/* HDF5, through the helper program. Samples that lie in the file as they would in memory are read directly.
 */
#include <stdio.h>
#include <stdlib.h>

#include "formats/volume/common/chunks.h"
#include "formats/volume/common/named_axes.h"
#include "formats/volume/hdf5/connection.h"

enum {
    MOST_HELPERS = 8,
    BYTES_FOR_A_HELPER = 1 << 24, /* which repay starting it */
    LEAST_BLOCK_BYTES = 1 << 18,  /* which repay asking for them */
    COPIES_OF_A_BLOCK = 4         /* here, and in the helper as it is stored, unpacked and sent */
};

typedef struct {
    mc_hdf5_opening opening;
    mc_hdf5_header header;
    int axes[MC_MAX_AXES]; /* the description's, for each of the dataset's */
    mc_hdf5_connection helpers[MOST_HELPERS];
} reading;

/* The file itself stays as it is named, since its data files lie beside a link to it. */
static mc_status make_absolute(const char *path, char absolute[PATH_MAX]) {
    char folder[PATH_MAX], real[PATH_MAX];
    MC_TRY(mc_path_beside(path, ".", folder));
    if (!realpath(folder, real)) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    const char *slash = strrchr(path, '/');
    if (snprintf(absolute, PATH_MAX, "%s/%s", real[1] ? real : "", slash ? slash + 1 : path) < PATH_MAX)
        return MC_OK;
    return mc_fail(MC_ERR_IO, "the path is too long");
}

static mc_status check_plain_file(const char *path) {
    mc_input input;
    MC_TRY(mc_input_open(path, MC_GZIP_IF_MARKED, &input));
    bool is_packed = mc_input_is_packed(&input);
    mc_input_close(&input);
    return is_packed ? mc_fail(MC_ERR_UNSUPPORTED, "HDF5 cannot be read while it is gzipped; unpack it")
                     : MC_OK;
}

/* Small chunks are asked for several at a time, side by side within a plane. */
static mc_status plan_blocks(const reading *from, mc_description *file) {
    const mc_hdf5_header *header = &from->header;
    int64_t bytes;
    MC_TRY(mc_chunk_bytes(&header->chunk, file->dtype, &bytes));
    for (int n = header->shape.ndim - 1, widened = 0; n >= 0; n--) {
        int64_t extent = header->chunk.ndim ? header->chunk.extent[n] : 1;
        bool may_widen = from->axes[n] < 3 && (widened++ < 2 || !header->chunk.ndim);
        for (; may_widen && bytes < LEAST_BLOCK_BYTES && extent < header->shape.extent[n]; bytes *= 2)
            extent *= 2;
        file->chunks.extent[from->axes[n]] = extent;
    }
    const int64_t *extent = file->shape.extent;
    double volume_bytes =
        (double)extent[0] * (double)extent[1] * (double)extent[2] * mc_dtypes[file->dtype].size;
    file->chunks.most_lanes = (int)fmin(1 + volume_bytes / BYTES_FOR_A_HELPER, MOST_HELPERS);
    file->chunks.lane_bytes = COPIES_OF_A_BLOCK * bytes;
    return MC_OK;
}

static mc_status describe(const char *path, mc_description *file) {
    MC_TRY(check_plain_file(path));
    reading *from = file->state = mc_record_allocate(sizeof *from);
    if (!from) return MC_ERR_MEMORY;
    memset(from, 0, sizeof *from);
    mc_hdf5_opening *opening = &from->opening;
    mc_hdf5_header *header = &from->header;
    MC_TRY(make_absolute(path, opening->path));
    if (snprintf(opening->dataset, PATH_MAX, "%s", file->options->dataset ? file->options->dataset : "") >=
        PATH_MAX)
        return mc_fail(MC_ERR_ARGUMENT, "the name of the dataset is too long");
    MC_TRY(
        mc_hdf5_connect(&from->helpers[0], opening, file->options->outside_folder, &file->sources, header));
    memcpy(opening->dataset, header->dataset, PATH_MAX);
    file->format = "HDF5";
    file->dtype = header->dtype;
    MC_TRY(mc_place_array(file, &header->shape, &header->notes, from->axes));
    if (header->position < 0) return plan_blocks(from, file);
    file->data_position = header->position;
    file->encoding = MC_RAW;
    mc_release_state(file);
    return MC_OK;
}

static mc_status read_chunk(const mc_description *file, const mc_chunk_request *wanted, mc_chunk_lane *lane) {
    reading *from = file->state;
    mc_hdf5_connection *helper = &from->helpers[lane->number];
    if (!helper->process) {
        mc_hdf5_header header;
        MC_TRY(mc_hdf5_connect(helper, &from->opening, file->options->outside_folder, NULL, &header));
        if (header.dtype != file->dtype || !mc_shape_equal(&header.shape, &from->header.shape))
            return mc_fail(MC_ERR_IO, "it changed while it was being read");
    }
    mc_hdf5_request request = {0};
    int64_t count = 1;
    lane->strides[2] = 0;
    for (int n = from->header.shape.ndim - 1; n >= 0; count *= request.count[n--]) {
        int axis = from->axes[n];
        request.first[n] = wanted->first[axis];
        request.count[n] = wanted->count[axis];
        request.step[n] = wanted->step[axis];
        if (axis < 3) lane->strides[axis] = count;
    }
    size_t size = count * mc_dtypes[file->dtype].size;
    MC_TRY(mc_buffer_reserve(&lane->unpacked, size));
    lane->samples = lane->unpacked.data;
    return mc_hdf5_fetch(helper, &request, lane->unpacked.data, size);
}

static void release(void *state) {
    reading *from = state;
    for (int n = 0; n < MOST_HELPERS; n++)
        mc_hdf5_disconnect(&from->helpers[n]);
    mc_record_free(from);
}

const mc_format mc_hdf5_format = {{".h5", ".hdf5", ".hdf", ".nxs"},
                                  describe,
                                  .read_chunk = read_chunk,
                                  .release = release,
                                  .has_datasets = true,
                                  .has_no_parser = true};
