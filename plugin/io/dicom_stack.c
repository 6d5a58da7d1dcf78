/* From the slices' own positions to one affine. */
#include <stdio.h>
#include <stdlib.h>

#include "common/base.h"
#include "io/dicom.h"

/* Headers round their numbers. One missing slice moves another by at least a third of a step. */
static const double STEP_TOLERANCE = 0.2, DIRECTION_TOLERANCE = 1e-3, SAME_HEIGHT = 1e-6;

typedef struct {
    char text[300];
} slice_text;

static slice_text show(const mc_dicom_slice *slice) {
    slice_text shown;
    int used = snprintf(shown.text, sizeof shown.text, "\"%.256s\"", slice->file->name);
    if (slice->file->header.frame_count > 1)
        snprintf(shown.text + used, sizeof shown.text - used, " frame %lld",
                 (long long)(slice->frame - slice->file->header.frames) + 1);
    return shown;
}

static const char *difference(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    const mc_dicom_header *first = &a->file->header, *second = &b->file->header;
    if (first->rows != second->rows || first->columns != second->columns) return "size";
    for (int n = 0; n < 6; n++)
        if (fabs(a->frame->orientation[n] - b->frame->orientation[n]) > DIRECTION_TOLERANCE)
            return "orientation";
    for (int n = 0; n < 2; n++)
        if (fabs(a->frame->spacing[n] - b->frame->spacing[n]) >
            DIRECTION_TOLERANCE * fabs(a->frame->spacing[n]))
            return "pixel spacing";
    return NULL;
}

static int compare_heights(const void *first, const void *second) {
    const mc_dicom_slice *a = first, *b = second;
    if (a->height != b->height) return a->height > b->height ? 1 : -1;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->frame > b->frame) - (a->frame < b->frame);
}

static mc_status check_steps(const mc_dicom_slice *slices, int64_t count, const mc_affine *affine) {
    const mc_dicom_slice *last = &slices[count - 1], *widest = &slices[1];
    double step = (last->height - slices->height) / (double)(count - 1), least = INFINITY, drift = 0;
    for (int64_t n = 1; n < count; n++) {
        double gap = slices[n].height - slices[n - 1].height;
        if (gap <= SAME_HEIGHT)
            return mc_fail(
                MC_ERR_FORMAT,
                "%s and %s are duplicates: of the series' %lld slices, both lie at the same place. Give "
                "each copy, echo or time its own folder",
                show(&slices[n - 1]).text, show(&slices[n]).text, (long long)count);
        least = MC_MIN(least, gap);
        if (gap > widest->height - widest[-1].height) widest = &slices[n];
        for (int row = 0; row < 3; row++) {
            double expected = affine->rows[row][3] + (double)n * affine->rows[row][2];
            drift = fmax(drift, fabs(slices[n].frame->position[row] - expected));
        }
    }
    if (drift <= STEP_TOLERANCE * step) return MC_OK;
    /* Whole micrometres read the same in every locale. */
    return mc_fail(
        MC_ERR_FORMAT,
        "slices are missing or unevenly placed: there are %lld, from %s to %s, as little as %.0f um "
        "apart, but %.0f um between %s and %s",
        (long long)count, show(slices).text, show(last).text, least * 1000,
        (widest->height - widest[-1].height) * 1000, show(widest - 1).text, show(widest).text);
}

mc_status mc_dicom_stack(mc_dicom_scan *scan, mc_affine *affine) {
    mc_dicom_slice *slices = scan->slices.data;
    int64_t count = scan->slice_count;
    const double *u = slices->frame->orientation, *v = u + 3;
    double normal[3] = {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
    if (!(fabs(hypot(hypot(normal[0], normal[1]), normal[2]) - 1) < 0.01))
        return mc_fail(MC_ERR_FORMAT, "the orientation of %s is not two unit vectors at right angles",
                       show(slices).text);
    for (mc_dicom_slice *slice = slices; slice < slices + count; slice++) {
        const char *differing = difference(slices, slice);
        if (differing)
            return mc_fail(MC_ERR_FORMAT, "%s and %s are in one series, but differ in %s", show(slices).text,
                           show(slice).text, differing);
        if (slice->file != slices->file && !slice->file->header.is_placed)
            return mc_fail(MC_ERR_FORMAT, "%s has no position, so the slices cannot be ordered",
                           show(slice).text);
        const double *at = slice->frame->position;
        slice->height = at[0] * normal[0] + at[1] * normal[1] + at[2] * normal[2];
    }
    qsort(slices, count, sizeof *slices, compare_heights);

    const mc_dicom_frame *first = slices->frame, *last = slices[count - 1].frame;
    bool measured = first->spacing[0] > 0 && first->spacing[1] > 0;
    for (int row = 0; row < 3; row++) {
        affine->rows[row][0] = first->orientation[row] * (measured ? first->spacing[1] : 1);
        affine->rows[row][1] = first->orientation[3 + row] * (measured ? first->spacing[0] : 1);
        affine->rows[row][2] = count > 1 ? (last->position[row] - first->position[row]) / (double)(count - 1)
                                         : normal[row] * fabs(first->thickness);
        affine->rows[row][3] = first->position[row];
    }
    return count > 1 ? check_steps(slices, count, affine) : MC_OK;
}
