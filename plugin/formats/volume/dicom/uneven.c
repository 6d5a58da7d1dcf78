/* A series whose step changes on the way, as where thin slices at the skull's base give way to thick ones. */
#include "formats/volume/dicom/stack.h"
#include "kernels/common/core/base.h"

/* Gaps this much alike are one step, which is usual if it comes twice in a row. */
static const double SAME_STEP = 0.1;
/* From this many usual steps on, less rounding, a gap has space for another slice. */
static const double WIDE_GAP = 1.45;
/* Of a step: a slice this near to a plane is that plane. */
static const double ON_PLANE = 0.05;
enum { MOST_PLANES_FOR_A_SLICE = 32 };

/* Whole micrometres read the same in every locale. */
static mc_status check_lone_gap(const mc_dicom_scan *scan, const mc_dicom_slice *lone, double step) {
    if (!lone || mc_dicom_gap_before(lone) < WIDE_GAP * step) return MC_OK;
    const mc_dicom_slice *slices = scan->slices.data;
    return mc_fail(
        MC_ERR_FORMAT,
        "slices are missing: there are %lld, from %s to %s, as little as %.0f um apart, but %.0f um "
        "between %s and %s; restore them, or give the slices on one side their own folder",
        (long long)scan->slices_in_volume, mc_dicom_show(slices).text,
        mc_dicom_show(&slices[scan->slices_in_volume - 1]).text, step * 1000,
        mc_dicom_gap_before(lone) * 1000, mc_dicom_show(lone - 1).text, mc_dicom_show(lone).text);
}

/* A gap that comes once is a change of step, unless it is much wider than the usual steps on both sides. */
static mc_status find_finest_step(const mc_dicom_scan *scan, double least_gap, double *finest) {
    const mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slices_in_volume, *lone = NULL;
    double usual = 0;
    *finest = INFINITY;
    for (const mc_dicom_slice *first = slices + 1, *next; first < end; first = next) {
        double gap = mc_dicom_gap_before(first);
        for (next = first + 1; next < end && fabs(mc_dicom_gap_before(next) - gap) <= SAME_STEP * gap;)
            next++;
        if (next - first == 1) {
            if (!lone || gap > mc_dicom_gap_before(lone)) lone = first;
            continue;
        }
        double step = (next[-1].height - first[-1].height) / (double)(next - first);
        MC_TRY(check_lone_gap(scan, lone, MC_MAX(usual, step)));
        lone = NULL;
        usual = step;
        *finest = MC_MIN(*finest, step);
    }
    if (usual == 0) *finest = usual = least_gap;
    return check_lone_gap(scan, lone, usual);
}

static mc_status check_in_line(const mc_dicom_scan *scan, double step) {
    const mc_dicom_slice *slices = scan->slices.data, *last = &slices[scan->slices_in_volume - 1];
    const double *from = slices->frame->position, *to = last->frame->position;
    for (const mc_dicom_slice *slice = slices + 1; slice < last; slice++)
        for (int axis = 0; axis < 3; axis++) {
            double share = (slice->height - slices->height) / (last->height - slices->height);
            double expected = from[axis] + (to[axis] - from[axis]) * share;
            if (!(fabs(slice->frame->position[axis] - expected) <= MC_DICOM_STEP_TOLERANCE * step))
                return mc_fail(
                    MC_ERR_FORMAT,
                    "slices are unevenly placed: %s lies to one side of the line from %s to %s; give "
                    "each stack its own folder",
                    mc_dicom_show(slice).text, mc_dicom_show(slices).text, mc_dicom_show(last).text);
        }
    return MC_OK;
}

static double snapped(double steps) { return fabs(steps - round(steps)) <= ON_PLANE ? round(steps) : steps; }

mc_status mc_dicom_plan_resampling(mc_dicom_scan *scan, mc_affine *affine) {
    mc_dicom_slice *slices = scan->slices.data;
    int64_t count = scan->slices_in_volume;
    double least_gap = INFINITY, span = slices[count - 1].height - slices->height, step;
    for (int64_t n = 1; n < count; n++)
        least_gap = MC_MIN(least_gap, mc_dicom_gap_before(&slices[n]));
    MC_TRY(find_finest_step(scan, least_gap, &step));
    MC_TRY(mc_dicom_check_skipped_numbers(scan, least_gap));
    MC_TRY(check_in_line(scan, step));
    double steps = snapped(span / step);
    if (!(steps < (double)(MOST_PLANES_FOR_A_SLICE * count)))
        return mc_fail(
            MC_ERR_FORMAT,
            "its %lld slices are so unevenly placed that their finest step would make over %d times "
            "as many; give those of each step their own folder",
            (long long)count, MOST_PLANES_FOR_A_SLICE);
    scan->depth = (int64_t)steps + 1;
    scan->is_resampled = true;
    for (int64_t n = 0; n < scan->slice_count; n++) {
        slices[n].depth = snapped((slices[n % count].height - slices->height) / span * steps);
        slices[n].plane = slices[n].volume * scan->depth + (int64_t)ceil(slices[n].depth);
    }
    for (int row = 0; row < 3; row++)
        affine->rows[row][2] *= (double)(count - 1) / steps;
    return MC_OK;
}
