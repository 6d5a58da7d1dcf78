/* DICOM series and multi-frame files. Each slice has its own scale, so the samples are scaled here. */
#include "formats/volume/dicom/dicom.h"

#include "core/threads.h"
#include "formats/volume/common/description.h"

static mc_dtype stored_dtype(const mc_dicom_slice *slice) {
    const mc_dicom_pixels *pixels = &slice->file->header.pixels;
    if (pixels->bits_allocated <= 8) return pixels->is_signed ? MC_INT8 : MC_UINT8;
    if (pixels->bits_allocated == 16) return pixels->is_signed ? MC_INT16 : MC_UINT16;
    return pixels->is_signed ? MC_INT32 : MC_UINT32;
}

/* The type that holds every slice's scaled values. */
static mc_dtype common_dtype(const mc_dicom_scan *scan) {
    const mc_dicom_slice *slices = scan->slices.data;
    mc_description one = {0};
    mc_dtype common = stored_dtype(slices);
    for (int64_t n = 0; n < scan->slice_count; n++) {
        one.dtype = stored_dtype(&slices[n]);
        one.slope = slices[n].frame->slope;
        one.intercept = slices[n].frame->intercept;
        common = mc_promote(common, mc_loaded_dtype(&one));
    }
    return common;
}

static mc_status list_segments(const mc_dicom_file *source, mc_labels *labels) {
    bool is_map = source->header.content == MC_DICOM_LABEL_MAP;
    for (int64_t n = 0; n < source->header.segment_count; n++) {
        const mc_dicom_segment *segment = &source->segments[n];
        if (is_map && segment->number == source->header.background) continue;
        MC_TRY(mc_add_label(labels, segment->name.text, segment->has_color ? segment->color : NULL,
                            is_map ? 0 : n, is_map ? segment->number : 1));
    }
    return MC_OK;
}

static mc_status describe(const char *path, mc_description *file) {
    mc_dicom_scan *scan = file->state = mc_record_allocate(sizeof *scan);
    if (!scan) return MC_ERR_MEMORY;
    *scan = (mc_dicom_scan){0};
    MC_TRY(mc_dicom_find_files(path, &file->sources, scan));
    MC_TRY(mc_dicom_choose_series(file->options->series, scan));
    MC_TRY(mc_dicom_check_strays(scan));
    MC_TRY(mc_dicom_stack(scan, &file->affine));
    MC_TRY(mc_dicom_check_counts(scan));
    const mc_dicom_slice *first = scan->slices.data;
    const mc_dicom_header *header = &first->file->header;
    file->format = "DICOM";
    file->shape = (mc_shape){scan->volume_count > 1 ? 4 : 3,
                             {header->pixels.columns, header->pixels.rows, scan->depth, scan->volume_count}};
    file->order = mc_column_major(file->shape.ndim);
    file->block = (int64_t)header->pixels.columns * header->pixels.rows;
    file->dtype = common_dtype(scan);
    if (header->is_placed) file->frame = MC_FRAME_LPS;
    if (header->is_measured) file->unit = "mm";
    return list_segments(first->file, &file->labels);
}

/* Bits above those stored may hold anything, such as an overlay. */
#define WIDEN(Word, Integer)                                                                          \
    _Pragma("omp simd") for (int64_t n = 0; n < count; n++) {                                         \
        Integer stored = ((Integer)((const Word *)words)[first + n] & (Integer)mask) ^ (Integer)sign; \
        values[n] = (double)(stored - (Integer)sign) * slope + intercept;                             \
    }

static void widen(const mc_dicom_slice *slice, const void *words, int64_t first, int64_t count,
                  double *values) {
    const mc_dicom_pixels *pixels = &slice->file->header.pixels;
    double slope = slice->frame->slope, intercept = slice->frame->intercept;
    int64_t mask = (int64_t)mc_low_bits(pixels->bits_stored), sign = pixels->is_signed ? mask / 2 + 1 : 0;
    switch (pixels->bits_allocated) {
    case 1:
        for (int64_t n = 0, bit = first + (slice->frame->first_bit & 7); n < count; n++, bit++)
            values[n] = (((const uint8_t *)words)[bit >> 3] >> (bit & 7) & 1) * slope + intercept;
        break;
    case 8: WIDEN(uint8_t, int32_t) break;
    case 16: WIDEN(uint16_t, int32_t) break;
    default: WIDEN(uint32_t, int64_t) break;
    }
}

#define NARROW_CASE(id, name, T, ...) \
    case MC_##id: _Pragma("omp simd") for (int64_t n = 0; n < count; n++)((T *)out)[n] = (T)values[n]; break;

static void narrow(const double *values, mc_dtype dtype, void *out, int64_t count) {
    switch (dtype) {
        MC_NUMBER_TYPES(NARROW_CASE, )
    default: break;
    }
}

/* NULL for a plane that a segmentation leaves out. */
static const mc_dicom_slice *slice_at(const mc_dicom_scan *scan, int64_t plane) {
    const mc_dicom_slice *slices = scan->slices.data;
    int64_t low = 0;
    for (int64_t high = scan->slice_count; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        *(slices[middle].plane <= plane ? &low : &high) = middle;
    }
    return slices[low].plane == plane ? &slices[low] : NULL;
}

static void convert(const mc_description *file, const mc_dicom_slice *slice, const void *words,
                    char *samples) {
    enum { SPAN = 1024 };
    const mc_dicom_scan *scan = file->state;
    int background = ((const mc_dicom_slice *)scan->slices.data)->file->header.background;
    int64_t size = mc_dtypes[file->dtype].size;
    if (!slice && !background) {
        memset(samples, 0, file->block * size);
        return;
    }
    double values[SPAN];
    for (int n = 0; !slice && n < SPAN; n++)
        values[n] = background;
    for (int64_t first = 0; first < file->block; first += SPAN) {
        int64_t count = MC_MIN(SPAN, file->block - first);
        if (slice) widen(slice, words, first, count, values);
        narrow(values, file->dtype, samples + first * size, count);
    }
}

typedef struct {
    const mc_description *file;
    int64_t first_plane;
    char *samples;
} plane_reading;

static mc_status fill_planes(void *context, mc_tasks *tasks) {
    const plane_reading *reading = context;
    const mc_description *file = reading->file;
    mc_dicom_worker *worker = NULL;
    mc_buffer scratch = {0};
    mc_status status = MC_OK;
    for (int64_t index; status == MC_OK && mc_next_task(tasks, &index);) {
        const mc_dicom_slice *slice = slice_at(file->state, reading->first_plane + index);
        const void *words = NULL;
        if (slice) status = mc_dicom_fetch(&worker, slice, &scratch, &words);
        if (status == MC_OK)
            convert(file, slice, words, reading->samples + index * file->block * mc_dtypes[file->dtype].size);
    }
    mc_dicom_return_worker(&worker);
    mc_buffer_free(&scratch);
    return status;
}

static mc_status read_planes(const mc_description *file, int64_t first, int64_t count, void *samples) {
    const mc_dicom_scan *scan = file->state;
    const mc_dicom_header *header = &((const mc_dicom_slice *)scan->slices.data)->file->header;
    if (header->lacks_step && header->is_measured && scan->depth > 1 && file->options->spacing[2] == 0)
        return mc_fail(MC_ERR_FORMAT,
                       "it gives the size of its pixels, but not the step between its frames: set spacing");
    return mc_parallel(count / file->block, fill_planes,
                       &(plane_reading){file, first / file->block, samples});
}

static void release(void *state) {
    mc_dicom_scan *scan = state;
    mc_dicom_free_files(scan);
    mc_buffer_free(&scan->slices);
    mc_record_free(scan);
}

const mc_format mc_dicom_format = {.extensions = {".dcm"},
                                   .describe = describe,
                                   .claims = mc_dicom_is_at,
                                   .read = read_planes,
                                   .release = release,
                                   .has_no_parser = true};
