/* Zarr 2 and 3: finds the array that is asked for, and reads its chunks. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/volume/common/chunks.h"
#include "formats/volume/common/named_axes.h"
#include "formats/volume/zarr/attributes.h"
#include "formats/volume/zarr/metadata.h"
#include "formats/volume/zarr/output.h"
#include "formats/volume/zarr/search.h"
#include "io/decimal.h"

enum { DECODER_BYTES = 1 << 20 };

typedef struct {
    mc_zarr_store store;
    char key[PATH_MAX]; /* of the array */
    mc_zarr_array array;
    int axes[MC_MAX_AXES]; /* the description's, for each of the array's */
} reading;

/* What is needed only while describing. */
typedef struct {
    mc_zarr_node array, image;
    const mc_json *level; /* of the image; NULL for a bare array */
} choice;

static const char *path_of_level(const mc_json *level) { return mc_json_text(mc_json_member(level, "path")); }

/* A level that is named by itself still has its geometry in the group above. */
static mc_status find_image_above(const reading *from, mc_description *file, choice *chosen) {
    char path[PATH_MAX], real[PATH_MAX];
    MC_TRY(mc_zarr_join(from->store.root, from->key, path));
    if (!realpath(path, real)) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    char *slash = strrchr(real, '/');
    *slash = '\0';
    if (!mc_zarr_marker(real)) return MC_OK;
    mc_zarr_store above;
    MC_TRY(mc_zarr_store_open(real, from->store.outside_folder, &above));
    MC_TRY(mc_zarr_node_read(&above, "", &file->sources, &chosen->image));
    chosen->level = mc_ome_first_level(mc_ome_image(&chosen->image));
    while (chosen->level && !mc_zarr_says(mc_json_member(chosen->level, "path"), slash + 1))
        chosen->level = mc_json_next(chosen->level);
    return MC_OK;
}

static mc_status choose_level(reading *from, mc_description *file, choice *chosen) {
    chosen->level = mc_ome_first_level(mc_ome_image(&chosen->image));
    if (!chosen->level) return mc_fail(MC_ERR_FORMAT, "its multiscales list no datasets");
    file->resolution_count = mc_json_count_from(chosen->level);
    MC_TRY(mc_check_resolution(file));
    for (int64_t n = 0; n < file->options->resolution; n++)
        chosen->level = mc_json_next(chosen->level);
    if (!path_of_level(chosen->level))
        return mc_fail(MC_ERR_FORMAT, "a level of its multiscales has no path");
    char key[PATH_MAX];
    MC_TRY(mc_zarr_join(from->key, path_of_level(chosen->level), key));
    memcpy(from->key, key, sizeof key);
    MC_TRY(mc_zarr_node_read(&from->store, key, &file->sources, &chosen->array));
    return chosen->array.is_array ? MC_OK : mc_fail(MC_ERR_FORMAT, "its array \"%.512s\" is missing", key);
}

static mc_status choose(reading *from, mc_description *file, choice *chosen) {
    mc_zarr_node *node = &chosen->image;
    const char *dataset = file->options->dataset ? file->options->dataset : "";
    MC_TRY(
        mc_zarr_node_read(&from->store, "", &file->sources, node)); /* which also shows that it is a Zarr */
    MC_TRY(mc_zarr_join("", dataset + strspn(dataset, "/"), from->key));
    if (*from->key) {
        mc_zarr_node_free(node);
        MC_TRY(mc_zarr_node_read(&from->store, from->key, &file->sources, node));
        if (!node->version) return mc_fail(MC_ERR_ARGUMENT, "it has no dataset \"%.512s\"", dataset);
    }
    if (!node->is_array && !mc_ome_image(node)) {
        mc_zarr_node_free(node);
        MC_TRY(mc_zarr_search(&from->store, from->key));
        MC_TRY(mc_zarr_node_read(&from->store, from->key, &file->sources, node));
    }
    if (!node->is_array) return choose_level(from, file, chosen);
    chosen->array = *node;
    *node = (mc_zarr_node){0};
    return find_image_above(from, file, chosen);
}

/* Early writers nested their chunks without saying so. Taking those for missing would give only the fill
 * value. */
static mc_status find_separator(reading *from) {
    char path[PATH_MAX];
    MC_TRY(mc_zarr_join(from->store.root, from->key, path));
    DIR *folder = opendir(path);
    if (!folder) return mc_blame_memory(mc_fail(MC_ERR_IO, "\"%.512s\": %s", path, strerror(errno)));
    from->array.separator = '.';
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (!*name || name[strspn(name, "0123456789.")] || *name == '.') continue;
        if (!strchr(name, '.')) from->array.separator = '/';
        break;
    }
    closedir(folder);
    return MC_OK;
}

static mc_status describe_chosen(reading *from, const choice *chosen, mc_description *file) {
    static const char *const names[2][2] = {{"Zarr 2", "Zarr 3"}, {"OME-Zarr (Zarr 2)", "OME-Zarr (Zarr 3)"}};
    mc_zarr_array *array = &from->array;
    MC_TRY(mc_zarr_read_metadata(&chosen->array, array));
    if (!array->separator) MC_TRY(find_separator(from));
    mc_array_notes notes = {0};
    if (chosen->level)
        MC_TRY(mc_ome_read(&chosen->image, chosen->level, array->shape.ndim, &notes, file));
    else
        mc_zarr_read_notes(&chosen->array, array->shape.ndim, &notes);
    MC_TRY(mc_place_array(file, &array->shape, &notes, from->axes));
    file->format = names[chosen->level != NULL][chosen->array.version - 2];
    file->dtype = array->dtype;
    file->big_endian = array->big_endian;
    for (int n = 0; n < array->shape.ndim; n++) {
        file->chunks.extent[from->axes[n]] = array->chunk.extent[n];
        file->chunks.shard[from->axes[n]] = array->per_file.extent[n];
    }
    /* A chunk as it is unpacked, as it is stored, and the decoder's copy. */
    int copies = !array->codecs.compressor ? 1 : array->codecs.compressor == MC_ZARR_ZSTD ? 2 : 3;
    file->chunks.lane_bytes =
        copies * array->chunk_bytes + array->index_bytes + MC_MIN(16 * array->chunk_bytes, DECODER_BYTES);
    return MC_OK;
}

static mc_status describe(const char *path, mc_description *file) {
    reading *from = file->state = mc_record_allocate(sizeof *from);
    if (!from) return MC_ERR_MEMORY;
    MC_TRY(mc_zarr_store_open(path, file->options->outside_folder, &from->store));
    choice chosen = {0};
    mc_status status = choose(from, file, &chosen);
    if (status == MC_OK) status = describe_chosen(from, &chosen, file);
    mc_zarr_node_free(&chosen.array);
    mc_zarr_node_free(&chosen.image);
    return status;
}

/* Where a chunk lies in a shard; `*stored` is -1 if it is missing. `corner` is one of the chunk's samples. */
static mc_status look_up(const mc_zarr_array *array, mc_input *shard, const int64_t *corner,
                         mc_chunk_lane *lane, int64_t *position, int64_t *stored) {
    int64_t entry = 0, number = 0;
    for (int place = 0; place < array->shape.ndim; place++) {
        int n = array->index_order.axis[place];
        int64_t extent = array->per_file.extent[n];
        entry = entry * (extent / array->chunk.extent[n]) + corner[n] % extent / array->chunk.extent[n];
        number = number * mc_ceil_div(array->shape.extent[n], extent) + corner[n] / extent;
    }
    int64_t size = array->index_bytes + (int64_t)array->index_codecs.inner_sums * MC_ZARR_SUM_BYTES;
    int64_t stamp[2] = {number + 1, shard->modified};
    if (memcmp(stamp, lane->table_stamp, sizeof stamp) != 0) {
        if (size > shard->file_size)
            return mc_fail(MC_ERR_FORMAT, "it is truncated: it is shorter than a shard's index");
        MC_TRY(mc_zarr_decode(&array->index_codecs, shard,
                              array->index_at_start ? 0 : shard->file_size - size, size, array->index_bytes,
                              NULL, &lane->table));
        memcpy(lane->table_stamp, stamp, sizeof stamp);
    }
    uint64_t range[2], start = array->index_at_start ? size : 0, limit = start + shard->file_size - size;
    for (int n = 0; n < 2; n++) {
        range[n] = ((const uint64_t *)lane->table.data)[2 * entry + n];
        if (array->index_big_endian) range[n] = __builtin_bswap64(range[n]);
    }
    *position = (int64_t)range[0];
    *stored = (int64_t)range[1];
    if ((range[0] & range[1]) == UINT64_MAX ||
        (range[0] >= start && range[0] <= limit && range[1] <= limit - range[0]))
        return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "it is truncated or damaged: its index points outside its chunks");
}

static mc_status decode_file(const mc_zarr_array *array, const char *path, const int64_t *corner,
                             mc_chunk_lane *lane, bool *exists) {
    mc_input input;
    MC_TRY(mc_input_open(path, MC_RAW, &input));
    int64_t position = 0, stored = input.file_size;
    mc_status status = array->is_sharded ? look_up(array, &input, corner, lane, &position, &stored) : MC_OK;
    *exists = stored >= 0;
    if (status == MC_OK && *exists)
        status = mc_zarr_decode(&array->codecs, &input, position, stored, array->chunk_bytes, &lane->packed,
                                &lane->unpacked);
    if (status != MC_ERR_CANCELLED && mc_input_check_unchanged(&input) != MC_OK) status = MC_ERR_IO;
    mc_input_close(&input);
    return status;
}

static mc_status key_of_file(const reading *from, const int64_t *corner, char key[PATH_MAX]) {
    const mc_zarr_array *array = &from->array;
    char name[2 + MC_MAX_AXES * (MC_LONGEST_UNSIGNED + 1)] = "c", *end = name + 1;
    for (int n = 0; n < array->shape.ndim; n++) {
        *end++ = array->separator;
        end = mc_print_unsigned(end, corner[n] / array->per_file.extent[n]);
    }
    *end = '\0';
    return mc_zarr_join(from->key, array->has_prefix ? name : name + 2, key);
}

static mc_status read_chunk(const mc_description *file, const mc_chunk_request *wanted, mc_chunk_lane *lane) {
    const reading *from = file->state;
    const mc_zarr_array *array = &from->array;
    int64_t corner[MC_MAX_AXES] = {0};
    for (int n = 0; n < array->shape.ndim; n++)
        corner[n] = wanted->first[from->axes[n]];
    char key[PATH_MAX], path[PATH_MAX];
    bool exists;
    MC_TRY(key_of_file(from, corner, key));
    MC_TRY(mc_zarr_find(&from->store, key, path, &exists));
    mc_status status = exists ? decode_file(array, path, corner, lane, &exists) : MC_OK;
    if (status == MC_ERR_FORMAT || status == MC_ERR_IO)
        return mc_fail(status, "its chunk \"%.512s\": %s", key, mc_last_error());
    MC_TRY(status);

    memset(lane->strides, 0, sizeof lane->strides);
    lane->samples = &array->fill;
    if (!exists) return MC_OK;
    mc_layout layout = mc_layout_dense(&array->chunk, &array->order);
    for (int n = 0; n < array->shape.ndim; n++) {
        layout.offset += corner[n] % array->chunk.extent[n] * layout.strides[n];
        if (from->axes[n] < 3) lane->strides[from->axes[n]] = layout.strides[n] * wanted->step[from->axes[n]];
    }
    lane->samples = (const char *)lane->unpacked.data + layout.offset * mc_dtypes[array->dtype].size;
    return MC_OK;
}

static bool claims(const char *path) {
    char name[PATH_MAX];
    size_t length = snprintf(name, sizeof name, "%s", path);
    while (length > 1 && name[length - 1] == '/')
        name[--length] = '\0';
    return mc_has_extension(name, ".zarr") || mc_zarr_marker(path);
}

const mc_format mc_zarr_format = {{".ome.zarr", ".zarr"},    describe,
                                  .claims = claims,          .read_chunk = read_chunk,
                                  .release = mc_record_free, .plan = mc_plan_zarr,
                                  .saved_as = {".zarr"},     .write = mc_write_zarr,
                                  .saves_labels = true,      .has_datasets = true};
