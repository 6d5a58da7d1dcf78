/* From the slices' own positions to a grid that all of its volumes share. */
#include <float.h>
#include <stdlib.h>

#include "formats/volume/dicom/stack.h"
#include "kernels/common/core/base.h"

static const double SAME_HEIGHT = 1e-6;
/* How far from a whole number of steps a segmentation's neighbouring frames may lie. */
static const double GAP_TOLERANCE = 0.1;
enum { MOST_SPARSE_PLANES = 1 << 16 };

static const char *difference(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    const mc_dicom_pixels *first = &a->file->header.pixels, *second = &b->file->header.pixels;
    if (first->rows != second->rows || first->columns != second->columns) return "size";
    if (!mc_dicom_face_alike(a->frame, b->frame)) return "orientation";
    return mc_dicom_are_spaced_alike(a->frame, b->frame) ? NULL : "pixel spacing";
}

static int compare_heights(const void *first, const void *second) {
    const mc_dicom_slice *a = first, *b = second;
    if (a->height != b->height) return a->height > b->height ? 1 : -1;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->frame > b->frame) - (a->frame < b->frame);
}

static int compare_volumes(const void *first, const void *second) {
    int order = mc_dicom_compare_indices(first, second);
    return order ? order : compare_heights(first, second);
}

/* Of a grid of `depth` planes from the first slice to the last. */
static mc_affine span_grid(const mc_dicom_slice *lowest, const mc_dicom_slice *highest, int64_t depth,
                           const double *normal) {
    const mc_dicom_frame *first = lowest->frame, *last = highest->frame;
    double thickness = first->step != 0 ? first->step : first->thickness != 0 ? first->thickness : 1;
    mc_affine affine;
    for (int row = 0; row < 3; row++) {
        affine.rows[row][0] = first->orientation[row] * first->spacing[1];
        affine.rows[row][1] = first->orientation[3 + row] * first->spacing[0];
        affine.rows[row][2] = depth > 1 ? (last->position[row] - first->position[row]) / (double)(depth - 1)
                                        : normal[row] * fabs(thickness);
        affine.rows[row][3] = first->position[row];
    }
    return affine;
}

static double step_of(const mc_affine *affine, const double *normal) {
    return affine->rows[0][2] * normal[0] + affine->rows[1][2] * normal[1] + affine->rows[2][2] * normal[2];
}

static bool is_on_grid(const mc_dicom_slice *slices, int64_t count, const mc_affine *affine,
                       const double *normal) {
    double tolerance = MC_DICOM_STEP_TOLERANCE * step_of(affine, normal);
    for (const mc_dicom_slice *slice = slices; slice < slices + count; slice++)
        for (int row = 0; row < 3; row++) {
            double expected = affine->rows[row][3] + (double)slice->plane * affine->rows[row][2];
            if (!(fabs(slice->frame->position[row] - expected) <= tolerance)) return false;
        }
    return true;
}

static mc_status check_volumes_agree(const mc_dicom_scan *scan, double step) {
    const mc_dicom_slice *slices = scan->slices.data;
    for (int64_t n = scan->slices_in_volume; n < scan->slice_count; n++) {
        const mc_dicom_slice *first = &slices[n % scan->slices_in_volume];
        for (int axis = 0; axis < 3; axis++)
            if (!(fabs(slices[n].frame->position[axis] - first->frame->position[axis]) <=
                  MC_DICOM_STEP_TOLERANCE * step))
                return mc_fail(
                    MC_ERR_FORMAT,
                    "%s and %s should be the same slice of two times or echoes, but lie apart; give "
                    "each its own folder",
                    mc_dicom_show(first).text, mc_dicom_show(&slices[n]).text);
    }
    return MC_OK;
}

static mc_status stack_scan(mc_dicom_scan *scan, const double *normal, mc_affine *affine) {
    mc_dicom_slice *slices = scan->slices.data;
    MC_TRY(mc_dicom_find_volumes(scan));
    int64_t depth = scan->depth = scan->slices_in_volume;
    for (int64_t n = 0; n < scan->slice_count; n++)
        slices[n].plane = n;
    *affine = span_grid(slices, &slices[depth - 1], depth, normal);
    if (!is_on_grid(slices, depth, affine, normal)) MC_TRY(mc_dicom_plan_resampling(scan, affine));
    return check_volumes_agree(scan, step_of(affine, normal));
}

/* Gives the depth, or 0 unless every gap is a whole number of steps. Segments may round one plane apart. */
static int64_t place_at_steps(mc_dicom_slice *slices, int64_t count, double step) {
    for (mc_dicom_slice *slice = slices + 1; slice < slices + count; slice++) {
        double steps = mc_dicom_gap_before(slice) / step, rounded = round(steps);
        if (!(fabs(steps - rounded) <= (rounded > 0 ? GAP_TOLERANCE : GAP_TOLERANCE / 10)) ||
            rounded + (double)slice[-1].plane >= MOST_SPARSE_PLANES)
            return 0;
        slice->plane = slice[-1].plane + (int64_t)rounded;
    }
    return slices[count - 1].plane + 1;
}

/* A segmentation leaves out its empty frames, so its step is the first that fits of those that it states, and
 * then its least gap. */
static mc_status stack_segments(mc_dicom_scan *scan, const double *normal, mc_affine *affine) {
    mc_dicom_slice *slices = scan->slices.data;
    int64_t count = scan->slice_count;
    double steps[] = {fabs(slices->frame->step), fabs(slices->frame->thickness), DBL_MAX};
    for (int64_t n = 1; n < count; n++)
        if (mc_dicom_gap_before(&slices[n]) > SAME_HEIGHT)
            steps[2] = MC_MIN(steps[2], mc_dicom_gap_before(&slices[n]));
    for (int n = 0; n < 3 && !scan->depth; n++) {
        int64_t depth = steps[n] > 0 ? place_at_steps(slices, count, steps[n]) : 0;
        if (!depth) continue;
        *affine = span_grid(slices, &slices[count - 1], depth, normal);
        if (is_on_grid(slices, count, affine, normal)) scan->depth = depth;
    }
    if (!scan->depth)
        return mc_fail(
            MC_ERR_FORMAT,
            "its frames lie on no even grid of up to %d slices; export it again on the grid of its scan",
            MOST_SPARSE_PLANES);

    const mc_dicom_header *header = &slices->file->header;
    scan->volume_count = header->content == MC_DICOM_MASKS ? header->segment_count : 1;
    qsort(slices, count, sizeof *slices, compare_volumes);
    for (int64_t n = 0; n < count; n++) {
        slices[n].volume = slices[n].frame->indices[0];
        slices[n].plane += slices[n].volume * scan->depth;
        if (n > 0 && slices[n].plane == slices[n - 1].plane)
            return mc_fail(
                MC_ERR_FORMAT,
                "%s and %s are duplicates: they give one segment at the same place; export it again",
                mc_dicom_show(&slices[n - 1]).text, mc_dicom_show(&slices[n]).text);
    }
    return MC_OK;
}

mc_status mc_dicom_stack(mc_dicom_scan *scan, mc_affine *affine) {
    mc_dicom_slice *slices = scan->slices.data;
    int64_t count = scan->slice_count;
    MC_TRY(mc_dicom_place_by_number(scan));
    double normal[3];
    mc_dicom_normal(slices->frame, normal);
    if (!(fabs(hypot(hypot(normal[0], normal[1]), normal[2]) - 1) < 0.01))
        return mc_fail(
            MC_ERR_FORMAT,
            "the orientation of %s is not two unit vectors at right angles; export the series again",
            mc_dicom_show(slices).text);
    for (mc_dicom_slice *slice = slices; slice < slices + count; slice++) {
        const char *differing = difference(slices, slice);
        if (differing)
            return mc_fail(MC_ERR_FORMAT,
                           "%s and %s are in one series, but differ in %s; give each stack its own folder",
                           mc_dicom_show(slices).text, mc_dicom_show(slice).text, differing);
        const double *at = slice->frame->position;
        slice->height = at[0] * normal[0] + at[1] * normal[1] + at[2] * normal[2];
    }
    qsort(slices, count, sizeof *slices, compare_heights);
    return (slices->file->header.content == MC_DICOM_SCAN ? stack_scan : stack_segments)(scan, normal,
                                                                                         affine);
}
