/* From the slices' own positions to a grid that all of its volumes share. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/volume/dicom/dicom.h"
#include "kernels/common/core/base.h"

/* Headers round their numbers. One missing slice moves another by at least a third of a step. */
static const double STEP_TOLERANCE = 0.2, DIRECTION_TOLERANCE = 1e-3, SAME_HEIGHT = 1e-6;
/* How far from a whole number of steps a segmentation's neighbouring frames may lie. */
static const double GAP_TOLERANCE = 0.1;
enum { MOST_SPARSE_PLANES = 1 << 16 };

typedef struct {
    char text[300];
} slice_text;

static slice_text show(const mc_dicom_slice *slice) {
    slice_text shown;
    int used = snprintf(shown.text, sizeof shown.text, "\"%.256s\"", slice->file->name);
    if (slice->file->header.pixels.frame_count > 1)
        snprintf(shown.text + used, sizeof shown.text - used, " frame %lld",
                 (long long)(slice->frame - slice->file->frames) + 1);
    return shown;
}

static const char *difference(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    const mc_dicom_pixels *first = &a->file->header.pixels, *second = &b->file->header.pixels;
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

static int compare_indices(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    for (int n = 0; n < MC_DICOM_INDICES; n++)
        if (a->frame->indices[n] != b->frame->indices[n])
            return a->frame->indices[n] > b->frame->indices[n] ? 1 : -1;
    return 0;
}

static int compare_volumes(const void *first, const void *second) {
    int order = compare_indices(first, second);
    return order ? order : compare_heights(first, second);
}

static double gap_before(const mc_dicom_slice *slice) { return slice->height - slice[-1].height; }

static mc_status sort_into_volumes(mc_dicom_slice *slices, int64_t count) {
    qsort(slices, count, sizeof *slices, compare_volumes);
    for (const mc_dicom_slice *slice = slices + 1; slice < slices + count; slice++)
        if (gap_before(slice) <= SAME_HEIGHT && compare_indices(slice - 1, slice) == 0)
            return mc_fail(
                MC_ERR_FORMAT,
                "%s and %s are duplicates: of the series' %lld slices, both lie at the same place. Give "
                "each copy, echo or time its own folder",
                show(slice - 1).text, show(slice).text, (long long)count);
    return MC_OK;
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

/* The first slice that is too far from its plane, or NULL. */
static const mc_dicom_slice *find_misplaced(const mc_dicom_slice *slices, int64_t count, int64_t depth,
                                            const mc_affine *affine, const double *normal) {
    double step = 0;
    for (int row = 0; row < 3; row++)
        step += affine->rows[row][2] * normal[row];
    for (const mc_dicom_slice *slice = slices; slice < slices + count; slice++)
        for (int row = 0; row < 3; row++) {
            double expected = affine->rows[row][3] + (double)(slice->plane % depth) * affine->rows[row][2];
            if (!(fabs(slice->frame->position[row] - expected) <= STEP_TOLERANCE * step)) return slice;
        }
    return NULL;
}

static mc_status refuse_uneven(const mc_dicom_slice *slices, int64_t count) {
    const mc_dicom_slice *widest = &slices[1];
    double least = INFINITY;
    for (const mc_dicom_slice *slice = slices + 1; slice < slices + count; slice++) {
        least = MC_MIN(least, gap_before(slice));
        if (gap_before(slice) > gap_before(widest)) widest = slice;
    }
    /* Whole micrometres read the same in every locale. */
    return mc_fail(
        MC_ERR_FORMAT,
        "slices are missing or unevenly placed: there are %lld, from %s to %s, as little as %.0f um "
        "apart, but %.0f um between %s and %s",
        (long long)count, show(slices).text, show(&slices[count - 1]).text, least * 1000,
        gap_before(widest) * 1000, show(widest - 1).text, show(widest).text);
}

static int64_t volume_depth(const mc_dicom_slice *first, const mc_dicom_slice *end) {
    int64_t depth = 1;
    while (first + depth < end && compare_indices(first, first + depth) == 0)
        depth++;
    return depth;
}

/* Times and echoes tell volumes apart only where slices share a place: else each slice may have its own. */
static mc_status find_volumes(mc_dicom_scan *scan) {
    mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slice_count;
    bool share_places = false;
    for (const mc_dicom_slice *slice = slices + 1; slice < end; slice++)
        share_places |= gap_before(slice) <= SAME_HEIGHT;
    scan->depth = scan->slice_count;
    if (!share_places) return MC_OK;
    MC_TRY(sort_into_volumes(slices, scan->slice_count));
    scan->depth = volume_depth(slices, end);
    for (const mc_dicom_slice *first = slices; first < end; first += scan->depth)
        if (volume_depth(first, end) != scan->depth)
            return mc_fail(MC_ERR_FORMAT,
                           "slices are missing: the time or echo of %s has %lld, but that of %s has %lld",
                           show(slices).text, (long long)scan->depth, show(first).text,
                           (long long)volume_depth(first, end));
    return MC_OK;
}

static mc_status stack_scan(mc_dicom_scan *scan, const double *normal, mc_affine *affine) {
    mc_dicom_slice *slices = scan->slices.data;
    MC_TRY(find_volumes(scan));
    int64_t depth = scan->depth;
    scan->volume_count = scan->slice_count / depth;
    for (int64_t n = 0; n < scan->slice_count; n++)
        slices[n].plane = n;
    *affine = span_grid(slices, &slices[depth - 1], depth, normal);
    const mc_dicom_slice *misplaced = find_misplaced(slices, scan->slice_count, depth, affine, normal);
    if (!misplaced) return MC_OK;
    if (misplaced->plane < depth) return refuse_uneven(slices, depth);
    return mc_fail(MC_ERR_FORMAT, "%s and %s should be the same slice of two times or echoes, but lie apart",
                   show(&slices[misplaced->plane % depth]).text, show(misplaced).text);
}

/* Gives the depth, or 0 unless every gap is a whole number of steps. Segments may round one plane apart. */
static int64_t place_at_steps(mc_dicom_slice *slices, int64_t count, double step) {
    for (mc_dicom_slice *slice = slices + 1; slice < slices + count; slice++) {
        double steps = gap_before(slice) / step, rounded = round(steps);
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
        if (gap_before(&slices[n]) > SAME_HEIGHT) steps[2] = MC_MIN(steps[2], gap_before(&slices[n]));
    for (int n = 0; n < 3 && !scan->depth; n++) {
        int64_t depth = steps[n] > 0 ? place_at_steps(slices, count, steps[n]) : 0;
        if (!depth) continue;
        *affine = span_grid(slices, &slices[count - 1], depth, normal);
        if (!find_misplaced(slices, count, depth, affine, normal)) scan->depth = depth;
    }
    if (!scan->depth)
        return mc_fail(MC_ERR_FORMAT, "its frames lie on no even grid of up to %d slices",
                       MOST_SPARSE_PLANES);

    const mc_dicom_header *header = &slices->file->header;
    scan->volume_count = header->content == MC_DICOM_MASKS ? header->segment_count : 1;
    qsort(slices, count, sizeof *slices, compare_volumes);
    for (int64_t n = 0; n < count; n++) {
        slices[n].plane += slices[n].frame->indices[0] * scan->depth;
        if (n > 0 && slices[n].plane == slices[n - 1].plane)
            return mc_fail(MC_ERR_FORMAT, "%s and %s are duplicates: they give one segment at the same place",
                           show(&slices[n - 1]).text, show(&slices[n]).text);
    }
    return MC_OK;
}

mc_status mc_dicom_stack(mc_dicom_scan *scan, mc_affine *affine) {
    mc_dicom_slice *slices = scan->slices.data;
    int64_t count = scan->slice_count;
    const double *u = slices->frame->orientation, *v = u + 3;
    double normal[3] = {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
    if (!(fabs(hypot(hypot(normal[0], normal[1]), normal[2]) - 1) < 0.01))
        return mc_fail(MC_ERR_FORMAT, "the orientation of %s is not two unit vectors at right angles",
                       show(slices).text);
    bool has_several_files = slices->file != slices[count - 1].file;
    for (mc_dicom_slice *slice = slices; slice < slices + count; slice++) {
        if (has_several_files && !slice->file->header.is_placed)
            return mc_fail(MC_ERR_FORMAT, "%s has no position, so the slices cannot be ordered",
                           show(slice).text);
        const char *differing = difference(slices, slice);
        if (differing)
            return mc_fail(MC_ERR_FORMAT, "%s and %s are in one series, but differ in %s", show(slices).text,
                           show(slice).text, differing);
        const double *at = slice->frame->position;
        slice->height = at[0] * normal[0] + at[1] * normal[1] + at[2] * normal[2];
    }
    qsort(slices, count, sizeof *slices, compare_heights);
    return (slices->file->header.content == MC_DICOM_SCAN ? stack_scan : stack_segments)(scan, normal,
                                                                                         affine);
}
