/* DICOM series and multi-frame files. Each slice has its own scale, so the samples are scaled here. */
#include "io/dicom.h"

#include "core/threads.h"
#include "io/formats.h"

static mc_dtype stored_dtype(const mc_dicom_header *header) {
    if (header->bits_allocated == 8) return header->is_signed ? MC_INT8 : MC_UINT8;
    if (header->bits_allocated == 16) return header->is_signed ? MC_INT16 : MC_UINT16;
    return header->is_signed ? MC_INT32 : MC_UINT32;
}

/* The type that holds every slice's scaled values. */
static mc_dtype common_dtype(const mc_dicom_scan *scan) {
    const mc_dicom_slice *slices = scan->slices.data;
    mc_description one = {0};
    mc_dtype common = stored_dtype(&slices->file->header);
    for (int64_t n = 0; n < scan->slice_count; n++) {
        one.dtype = stored_dtype(&slices[n].file->header);
        one.slope = slices[n].frame->slope;
        one.intercept = slices[n].frame->intercept;
        common = mc_promote(common, mc_loaded_dtype(&one));
    }
    return common;
}

static mc_status describe(const char *path, mc_description *file) {
    mc_dicom_scan *scan = file->state = mc_record_allocate(sizeof *scan);
    if (!scan) return MC_ERR_MEMORY;
    *scan = (mc_dicom_scan){0};
    MC_TRY(mc_dicom_find_files(path, scan));
    MC_TRY(mc_dicom_choose_series(file->options->series, scan));
    MC_TRY(mc_dicom_stack(scan, &file->affine));
    const mc_dicom_slice *first = scan->slices.data;
    const mc_dicom_header *header = &first->file->header;
    file->format = "DICOM";
    file->shape = (mc_shape){3, {header->columns, header->rows, scan->slice_count}};
    file->order = mc_column_major(3);
    file->block = (int64_t)header->columns * header->rows;
    file->dtype = common_dtype(scan);
    if (header->is_placed) file->frame = MC_FRAME_LPS;
    if (first->frame->spacing[0] > 0 && first->frame->spacing[1] > 0) file->unit = "mm";
    return MC_OK;
}

/* Bits above those stored may hold anything, such as an overlay. */
#define WIDEN(Word)                                                                                       \
    for (int64_t n = 0; n < count; n++)                                                                   \
        values[n] = (double)((int64_t)((((const Word *)words)[n] & mask) ^ sign) - sign) * frame->slope + \
                    frame->intercept;

static void widen(const mc_dicom_slice *slice, const void *words, double *values, int64_t count) {
    const mc_dicom_header *header = &slice->file->header;
    const mc_dicom_frame *frame = slice->frame;
    int64_t mask = (int64_t)mc_low_bits(header->bits_stored), sign = header->is_signed ? mask / 2 + 1 : 0;
    switch (header->bits_allocated) {
    case 8: WIDEN(uint8_t) break;
    case 16: WIDEN(uint16_t) break;
    default: WIDEN(uint32_t) break;
    }
}

#define NARROW_CASE(id, name, T, ...)       \
    case MC_##id:                           \
        for (int64_t n = 0; n < count; n++) \
            ((T *)out)[n] = (T)values[n];   \
        break;

static void narrow(const double *values, mc_dtype dtype, void *out, int64_t count) {
    switch (dtype) {
        MC_NUMBER_TYPES(NARROW_CASE, )
    default: break;
    }
}

typedef struct {
    const mc_description *file;
    int64_t first_slice;
    char *samples;
} decoding;

static mc_status decode_slice(const decoding *job, int64_t index, char *words) {
    enum { SPAN = 1024 };
    const mc_dicom_scan *scan = job->file->state;
    const mc_dicom_slice *slice = (const mc_dicom_slice *)scan->slices.data + job->first_slice + index;
    const mc_dicom_file *source = slice->file;
    char fault[MC_DICOM_MESSAGE];
    if (!scan->module->decode(source->path, &source->header, slice->frame, words, fault))
        return mc_fail(strcmp(fault, MC_DICOM_NO_MEMORY) ? MC_ERR_FORMAT : MC_ERR_MEMORY, "\"%.512s\": %s",
                       source->name, fault);
    int64_t pixels = job->file->block, size = mc_dtypes[job->file->dtype].size;
    for (int64_t first = 0; first < pixels; first += SPAN) {
        double values[SPAN];
        int64_t count = MC_MIN(SPAN, pixels - first);
        widen(slice, words + first * (source->header.bits_allocated / 8), values, count);
        narrow(values, job->file->dtype, job->samples + (index * pixels + first) * size, count);
    }
    return MC_OK;
}

static mc_status decode_slices(void *context, mc_tasks *tasks) {
    const decoding *job = context;
    mc_buffer words = {0};
    mc_status status = mc_buffer_allocate_items(job->file->block, sizeof(uint32_t), &words);
    for (int64_t index; status == MC_OK && mc_next_task(tasks, &index);)
        status = decode_slice(job, index, words.data);
    mc_buffer_free(&words);
    return status;
}

static mc_status read_slices(const mc_description *file, int64_t first, int64_t count, void *samples) {
    return mc_parallel(count / file->block, decode_slices, &(decoding){file, first / file->block, samples});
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
                                   .read = read_slices,
                                   .release = release};
