/* From slices' pixels to a volume's planes. Each slice has its own scale, so the samples are scaled here. */
#include <zlib.h>

#include "core/threads.h"
#include "formats/volume/dicom/dicom.h"

enum { SPAN = 1024 }; /* values at a time */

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

/* The last slice whose plane is not after this one, or else the first. */
static const mc_dicom_slice *slice_up_to(const mc_dicom_scan *scan, int64_t plane) {
    const mc_dicom_slice *slices = scan->slices.data;
    int64_t low = 0;
    for (int64_t high = scan->slice_count; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        *(slices[middle].plane <= plane ? &low : &high) = middle;
    }
    return &slices[low];
}

/* `slice` is NULL for a plane that a segmentation leaves out. */
static void convert(const mc_description *file, const mc_dicom_slice *slice, const void *words,
                    char *samples) {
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

#define BLEND(T)                                                              \
    _Pragma("omp simd") for (int64_t n = 0; n < count; n++) {                 \
        double below = ((T *)samples)[first + n];                             \
        ((T *)samples)[first + n] = (T)(below + share * (values[n] - below)); \
    }

/* Moves the samples, which are floats, a share of the way to the slice's. */
static void blend(const mc_description *file, const mc_dicom_slice *slice, const void *words, double share,
                  void *samples) {
    double values[SPAN];
    for (int64_t first = 0; first < file->block; first += SPAN) {
        int64_t count = MC_MIN(SPAN, file->block - first);
        widen(slice, words, first, count, values);
        if (file->dtype == MC_FLOAT32) {
            BLEND(float)
        } else {
            BLEND(double)
        }
    }
}

typedef struct {
    const mc_description *file;
    int64_t first_plane, end_plane, plane_bytes;
    char *samples;
} plane_reading;

static char *samples_of(const plane_reading *reading, int64_t plane) {
    return reading->samples + (plane - reading->first_plane) * reading->plane_bytes;
}

static mc_status fill_plane(const plane_reading *reading, int64_t plane, mc_dicom_worker **worker,
                            mc_buffer *scratch) {
    const mc_dicom_slice *slice = slice_up_to(reading->file->state, plane);
    const void *words = NULL;
    if (slice->plane == plane) MC_TRY(mc_dicom_fetch(worker, slice, scratch, &words));
    convert(reading->file, slice->plane == plane ? slice : NULL, words, samples_of(reading, plane));
    return MC_OK;
}

/* The task of the first plane between two slices fills them all, so that it alone decodes the two. */
static mc_status interpolate_planes(const plane_reading *reading, int64_t first, mc_dicom_worker **worker,
                                    mc_buffer *scratch) {
    const mc_dicom_scan *scan = reading->file->state;
    const mc_dicom_slice *below = slice_up_to(scan, first), *above = below + 1;
    if (first != MC_MAX(below->plane, reading->first_plane)) return MC_OK;
    const void *words;
    MC_TRY(mc_dicom_fetch(worker, below, scratch, &words));
    convert(reading->file, below, words, samples_of(reading, first));
    if (below->depth == (double)(scan->depth - 1)) return MC_OK;

    int64_t end = MC_MIN(above->plane, reading->end_plane);
    for (int64_t plane = first + 1; plane < end; plane++)
        memcpy(samples_of(reading, plane), samples_of(reading, first), reading->plane_bytes);
    if ((double)(first % scan->depth) == below->depth) first++;
    if (first < end) MC_TRY(mc_dicom_fetch(worker, above, scratch, &words));
    for (int64_t plane = first; plane < end; plane++) {
        double share = ((double)(plane % scan->depth) - below->depth) / (above->depth - below->depth);
        blend(reading->file, above, words, share, samples_of(reading, plane));
    }
    return MC_OK;
}

static mc_status fill_planes(void *context, mc_tasks *tasks) {
    const plane_reading *reading = context;
    const mc_dicom_scan *scan = reading->file->state;
    mc_dicom_worker *worker = NULL;
    mc_buffer scratch = {0};
    mc_status status = MC_OK;
    for (int64_t index; status == MC_OK && mc_next_task(tasks, &index);)
        status = (scan->is_resampled ? interpolate_planes : fill_plane)(reading, reading->first_plane + index,
                                                                        &worker, &scratch);
    mc_dicom_return_worker(&worker);
    mc_buffer_free(&scratch);
    return status;
}

mc_status mc_dicom_read_planes(const mc_description *file, int64_t first, int64_t count, void *samples) {
    const mc_dicom_scan *scan = file->state;
    const mc_dicom_header *header = &((const mc_dicom_slice *)scan->slices.data)->file->header;
    if ((header->lacks_step || scan->lacks_step) && header->is_measured && scan->depth > 1 &&
        file->options->spacing[2] == 0)
        return mc_fail(MC_ERR_FORMAT,
                       "it gives the size of its pixels, but not the step between its frames: set spacing");
    plane_reading reading = {file, first / file->block, (first + count) / file->block,
                             file->block * mc_dtypes[file->dtype].size, samples};
    return mc_parallel(count / file->block, fill_planes, &reading);
}

mc_status mc_dicom_checksum(mc_dicom_worker **worker, const mc_dicom_slice *slice, mc_buffer *scratch,
                            uint32_t *sum) {
    const void *words;
    MC_TRY(mc_dicom_fetch(worker, slice, scratch, &words));
    const mc_dicom_pixels *pixels = &slice->file->header.pixels;
    double values[SPAN];
    *sum = 0;
    for (int64_t first = 0, all = (int64_t)pixels->rows * pixels->columns; first < all; first += SPAN) {
        int64_t count = MC_MIN(SPAN, all - first);
        widen(slice, words, first, count, values);
        *sum = (uint32_t)crc32_z(*sum, (const Bytef *)values, count * sizeof *values);
    }
    return MC_OK;
}
