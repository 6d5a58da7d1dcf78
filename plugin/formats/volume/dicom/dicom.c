/* DICOM series, multi-frame files and zips of studies. */
#include "formats/volume/dicom/dicom.h"

#include "formats/volume/dicom/zip.h"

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
        if (scan->is_resampled && !mc_is_scaled(&one)) one.intercept = 0.5; /* fractions need a float too */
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
    file->resampled = scan->is_resampled;
    file->stray_images = (uint8_t)scan->odd_images;
    file->held_bytes = mc_dicom_kept_bytes(scan, file->options->index);
    if (header->is_placed) file->frame = MC_FRAME_LPS;
    if (header->is_measured) file->unit = "mm";
    return list_segments(first->file, &file->labels);
}

static void release(void *state) {
    mc_dicom_scan *scan = state;
    mc_dicom_free_files(scan);
    mc_buffer_free(&scan->slices);
    mc_record_free(scan);
}

const mc_format mc_dicom_format = {.extensions = {".dcm", ".zip"},
                                   .describe = describe,
                                   .claims = mc_dicom_is_at,
                                   .read = mc_dicom_read_planes,
                                   .release = release,
                                   .has_no_parser = true};
