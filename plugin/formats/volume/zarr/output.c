#include "formats/volume/zarr/output.h"

#include <float.h>
#include <locale.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/threads.h"
#include "formats/volume/zarr/attributes.h"
#include "formats/volume/zarr/metadata.h"
#include "formats/volume/zarr/replacement.h"
#include "io/escapes.h"
#include "volume/lengths.h"

static int64_t chunk_extent(const mc_volume_plan *plan, int axis) {
    return MC_MIN(mc_array_shape(&plan->data)->extent[axis], axis == 2 ? 32 : 128);
}

static const char *ome_unit(const char *unit) {
    static const char *const names[][2] = {{"km", "kilometer"},  {"m", "meter"},       {"cm", "centimeter"},
                                           {"mm", "millimeter"}, {"um", "micrometer"}, {"nm", "nanometer"},
                                           {"pm", "picometer"}};
    const char *symbol = mc_find_length(unit, strlen(unit))->name;
    for (size_t n = 0; n < sizeof names / sizeof *names; n++)
        if (strcmp(symbol, names[n][0]) == 0) return names[n][1];
    return symbol;
}

static void write_labels(FILE *text, const mc_volume_save_options *options) {
    const mc_label *labels = options->labels;
    const char *start = ",\n    \"colors\": [";
    fputs(",\n  \"image-label\": {\n    \"version\": \"0.4\"", text);
    for (int64_t n = 0; n < options->label_count; n++) {
        if (!labels[n].has_color) continue;
        fprintf(text, "%s\n      {\"label-value\": %lld, \"rgba\": [%d, %d, %d, 255]}", start,
                (long long)labels[n].value, labels[n].color[0], labels[n].color[1], labels[n].color[2]);
        start = ",";
    }
    fputs(start[1] ? ",\n    \"properties\": [" : "],\n    \"properties\": [", text);
    for (int64_t n = 0; n < options->label_count; n++) {
        char name[sizeof labels->name] = "", escaped[sizeof name * MC_LONGEST_ESCAPE];
        memcpy(name, labels[n].name, sizeof name - 1);
        *mc_put_json_text(escaped, name) = '\0';
        fprintf(text, "%s\n      {\"label-value\": %lld, \"name\": \"%s\"}", n ? "," : "",
                (long long)labels[n].value, escaped);
    }
    fputs("]\n  }", text);
}

static void write_attributes(FILE *text, const mc_volume_plan *plan) {
    const mc_affine *affine = &plan->affine;
    fputs("{\n  \"multiscales\": [{\n    \"version\": \"0.4\",\n    \"axes\": [", text);
    for (int axis = 2; axis >= 0; axis--) {
        fprintf(text, "\n      {\"name\": \"%c\", \"type\": \"space\"", "xyz"[axis]);
        if (*plan->unit) fprintf(text, ", \"unit\": \"%s\"", ome_unit(plan->unit));
        fputs(axis ? "}," : "}],", text);
    }
    fprintf(text,
            "\n    \"datasets\": [{\"path\": \"0\", \"coordinateTransformations\": ["
            "\n      {\"type\": \"scale\", \"scale\": [%.17g, %.17g, %.17g]},"
            "\n      {\"type\": \"translation\", \"translation\": [%.17g, %.17g, %.17g]}]}]\n  }]",
            affine->rows[2][2], affine->rows[1][1], affine->rows[0][0], affine->rows[2][3],
            affine->rows[1][3], affine->rows[0][3]);
    if (plan->options.label_count) write_labels(text, &plan->options);
    static const char *const frames[] = {
        [MC_FRAME_NONE] = "null", [MC_FRAME_RAS] = "\"RAS\"", [MC_FRAME_LPS] = "\"LPS\""};
    if (plan->frame != MC_FRAME_NONE || plan->options.space)
        fprintf(text, ",\n  \"" MC_ZARR_OWN_ATTRIBUTE "\": {\"frame\": %s, \"space\": %d}",
                frames[plan->frame], (int)plan->options.space);
    fputs("\n}\n", text);
}

/* The group's attributes become the plan's appendix. */
static mc_status plan_attributes(mc_volume_plan *plan) {
    locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    FILE *text = neutral ? open_memstream(&plan->appendix, &plan->appendix_size) : NULL;
    bool failed = !text;
    if (text) {
        locale_t hosts = uselocale(neutral);
        write_attributes(text, plan);
        uselocale(hosts);
        failed = ferror(text);
        failed |= fclose(text) != 0 || !plan->appendix;
    }
    if (neutral) freelocale(neutral);
    if (failed) return mc_fail(MC_ERR_MEMORY, "out of memory");
    if (plan->appendix_size <= MC_LONGEST_JSON) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "its labels take more than %d MiB", MC_LONGEST_JSON >> 20);
}

mc_status mc_plan_zarr(mc_volume_plan *plan) {
    plan->dtype = mc_working_dtype(plan->dtype);
    MC_TRY(mc_plan_unit(plan, "OME-Zarr", &(double){0}));
    MC_TRY(mc_plan_along_axes(plan, "OME-Zarr"));
    for (int axis = 1; axis < 3; axis++)
        for (int row = 0; row < axis; row++)
            if (fabs(plan->affine.rows[row][axis]) > FLT_EPSILON * plan->affine.rows[axis][axis])
                return mc_fail(
                    MC_ERR_UNSUPPORTED,
                    "OME-Zarr cannot hold a sheared affine; resample the volume, or save as .nii or .nrrd");
    if (plan->options.label_count > MC_MOST_LABELS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d labels", MC_MOST_LABELS);
    if (plan->options.label_count && mc_is_float(plan->dtype))
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "a label image in OME-Zarr holds integers; convert the samples, or save as .nrrd");
    const int64_t *extent = mc_array_shape(&plan->data)->extent;
    const mc_dtype_info *type = &mc_dtypes[plan->dtype];
    plan->header_size =
        snprintf(plan->header, sizeof plan->header,
                 "{\n  \"zarr_format\": 2,\n  \"shape\": [%lld, %lld, %lld],\n  \"chunks\": [%d, %d, %d],\n  "
                 "\"dtype\": \"%c%c%d\",\n"
                 "  \"compressor\": " MC_ZARR_SAVED_COMPRESSOR
                 ",\n  \"fill_value\": 0,\n  \"order\": \"C\",\n  \"filters\": null,\n"
                 "  \"dimension_separator\": \"/\"\n}\n",
                 (long long)extent[2], (long long)extent[1], (long long)extent[0], (int)chunk_extent(plan, 2),
                 (int)chunk_extent(plan, 1), (int)chunk_extent(plan, 0), type->size == 1 ? '|' : '<',
                 MC_ZARR_KIND_LETTERS[type->kind], type->size);
    return plan_attributes(plan);
}

/* Makes the folders on the way. */
static mc_status write_file(const char *folder, const char *key, mc_bytes bytes) {
    char path[PATH_MAX];
    MC_TRY(mc_zarr_join(folder, key, path));
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
            return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    }
    mc_output *output;
    MC_TRY(mc_output_open(path, &output));
    mc_output_write(output, bytes.data, bytes.size);
    return mc_output_commit(output);
}

typedef struct {
    const char *folder, *samples;
    const int64_t *extent;
    int64_t chunk[3], counts[3], chunk_bytes;
    int size;
} writing;

static mc_status write_chunk(const writing *to, int64_t number, char *chunk, mc_buffer *packed) {
    int64_t place[3], first[3], count[3], packed_size;
    for (int axis = 0; axis < 3; number /= to->counts[axis++]) {
        place[axis] = number % to->counts[axis];
        first[axis] = place[axis] * to->chunk[axis];
        count[axis] = MC_MIN(to->chunk[axis], to->extent[axis] - first[axis]);
    }
    memset(chunk, 0, to->chunk_bytes);
    for (int64_t z = 0; z < count[2]; z++)
        for (int64_t y = 0; y < count[1]; y++)
            memcpy(chunk + (z * to->chunk[1] + y) * to->chunk[0] * to->size,
                   to->samples +
                       (((first[2] + z) * to->extent[1] + first[1] + y) * to->extent[0] + first[0]) *
                           to->size,
                   count[0] * to->size);
    if (chunk[0] == 0 && memcmp(chunk, chunk + 1, to->chunk_bytes - 1) == 0)
        return MC_OK; /* the fill value */
    MC_TRY(mc_zarr_compress((mc_bytes){chunk, to->chunk_bytes}, to->size, packed, &packed_size));
    char key[80];
    snprintf(key, sizeof key, "0/%lld/%lld/%lld", (long long)place[2], (long long)place[1],
             (long long)place[0]);
    return write_file(to->folder, key, (mc_bytes){packed->data, packed_size});
}

static mc_status write_chunks(void *context, mc_tasks *tasks) {
    const writing *to = context;
    mc_buffer chunk = {0}, packed = {0};
    mc_status status = MC_OK;
    for (int64_t number; status == MC_OK && mc_next_task(tasks, &number);) {
        status = mc_buffer_reserve(&chunk, to->chunk_bytes);
        if (status == MC_OK) status = write_chunk(to, number, chunk.data, &packed);
    }
    mc_buffer_free(&chunk);
    mc_buffer_free(&packed);
    return status;
}

/* The group's marker comes last, so that what a killed process leaves is no Zarr. */
static mc_status fill_folder(void *context, const char *folder) {
    static const char group[] = "{\"zarr_format\": 2}\n";
    mc_volume_plan *plan = context;
    const void *samples;
    MC_TRY(mc_plan_samples(plan, plan->dtype, &samples));
    int size = mc_dtypes[plan->dtype].size;
    writing to = {folder, samples, mc_array_shape(&plan->data)->extent, .chunk_bytes = size, .size = size};
    for (int axis = 0; axis < 3; axis++) {
        to.chunk[axis] = chunk_extent(plan, axis);
        to.counts[axis] = mc_ceil_div(to.extent[axis], to.chunk[axis]);
        to.chunk_bytes *= to.chunk[axis];
    }
    MC_TRY(mc_parallel(to.counts[0] * to.counts[1] * to.counts[2], write_chunks, &to));
    MC_TRY(write_file(folder, "0/.zarray", (mc_bytes){plan->header, (int64_t)plan->header_size}));
    MC_TRY(write_file(folder, ".zattrs", (mc_bytes){plan->appendix, (int64_t)plan->appendix_size}));
    return write_file(folder, ".zgroup", (mc_bytes){group, sizeof group - 1});
}

mc_status mc_write_zarr(mc_volume_plan *plan, const char *path) {
    mc_status status = mc_zarr_replace(path, fill_folder, plan);
    if (status == MC_OK || status == MC_ERR_CANCELLED) return status;
    return mc_fail(status, "cannot write \"%.1024s\": %s", path, mc_last_error());
}
