/* Slices with no position go by their instance numbers. */
#include <stdlib.h>

#include "formats/volume/dicom/stack.h"
#include "kernels/common/core/base.h"

static mc_status refuse_unplaced(const mc_dicom_slice *slice) {
    return mc_fail(MC_ERR_FORMAT,
                   "%s has no position, and instance numbers do not show where it lies; move it away, or "
                   "export the series again",
                   mc_dicom_show(slice).text);
}

static double distance(const double *a, const double *b) {
    return hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]);
}

/* The others' positions must follow from their numbers, between those of `low` and `high`. */
static mc_status place_among_others(mc_dicom_scan *scan, const mc_dicom_slice *low,
                                    const mc_dicom_slice *high, const mc_dicom_slice *unplaced) {
    mc_dicom_slice *slices = scan->slices.data;
    const double *from = low->frame->position, *to = high->frame->position;
    double numbers = (double)(mc_dicom_number_of(high) - mc_dicom_number_of(low));
    if (numbers == 0) return refuse_unplaced(unplaced);
    for (mc_dicom_slice *slice = slices; slice < slices + scan->slice_count; slice++) {
        double at[3], share = (double)(mc_dicom_number_of(slice) - mc_dicom_number_of(low)) / numbers;
        for (int axis = 0; axis < 3; axis++)
            at[axis] = from[axis] + (to[axis] - from[axis]) * share;
        if (!slice->file->header.is_placed) {
            memcpy(slice->frame->position, at, sizeof at);
            memcpy(slice->frame->orientation, low->frame->orientation, sizeof low->frame->orientation);
            slice->file->header.is_placed = true;
        } else if (!(distance(at, slice->frame->position) <
                     MC_DICOM_STEP_TOLERANCE * distance(from, to) / numbers)) {
            return refuse_unplaced(unplaced);
        }
    }
    return MC_OK;
}

static int compare_numbers(const void *first, const void *second) {
    const mc_dicom_slice *a = first, *b = second;
    int order = mc_dicom_compare_indices(a, b);
    if (!order) order = MC_DICOM_ORDER(mc_dicom_number_of(a), mc_dicom_number_of(b));
    return order ? order : MC_DICOM_ORDER(a->file, b->file);
}

/* 0 for a copy, and -1 for the first of a volume. */
static int64_t numbers_since_last(const mc_dicom_slice *slice) {
    if (mc_dicom_compare_indices(slice - 1, slice) != 0) return -1;
    return mc_dicom_number_of(slice) - mc_dicom_number_of(slice - 1);
}

/* Gives each its rank within its volume as its `place`. */
static mc_status rank_by_number(mc_dicom_slice *slices, int64_t count) {
    qsort(slices, count, sizeof *slices, compare_numbers);
    int64_t stride = INT64_MAX;
    for (int64_t n = 1; n < count; n++)
        if (numbers_since_last(&slices[n]) > 0) stride = MC_MIN(stride, numbers_since_last(&slices[n]));
    for (mc_dicom_slice *slice = slices + 1; slice < slices + count; slice++) {
        int64_t numbers = numbers_since_last(slice);
        if (numbers > stride) return mc_dicom_refuse_jump(slice);
        slice->place = numbers < 0 ? 0 : slice[-1].place + (numbers > 0);
    }
    return MC_OK;
}

static mc_status place_all(mc_dicom_scan *scan) {
    mc_dicom_slice *slices = scan->slices.data, *last = slices + scan->slice_count - 1;
    MC_TRY(rank_by_number(slices, scan->slice_count));
    const mc_dicom_frame first = *slices->frame;
    /* Positions with no orientation still give the step. */
    double step = last->place ? distance(first.position, last->frame->position) / (double)last->place : 0;
    if (step == 0) step = fabs(first.step != 0 ? first.step : first.thickness);
    scan->lacks_step = step == 0;
    double normal[3];
    mc_dicom_normal(&first, normal);
    for (mc_dicom_slice *slice = slices; slice <= last; slice++)
        for (int axis = 0; axis < 3; axis++)
            slice->frame->position[axis] =
                first.position[axis] + normal[axis] * (step != 0 ? step : 1) * (double)slice->place;
    return MC_OK;
}

mc_status mc_dicom_place_by_number(mc_dicom_scan *scan) {
    const mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slice_count;
    if (slices->file == end[-1].file) return MC_OK;
    const mc_dicom_slice *unplaced = NULL, *low = NULL, *high = NULL;
    bool are_numbered = true;
    for (const mc_dicom_slice *slice = slices; slice < end; slice++) {
        const mc_dicom_header *header = &slice->file->header;
        bool is_numbered = header->has_instance_number && header->pixels.frame_count == 1;
        are_numbered &= is_numbered;
        if (!header->is_placed) {
            if (!unplaced || !is_numbered) unplaced = slice;
            continue;
        }
        if (!low || header->instance_number < mc_dicom_number_of(low)) low = slice;
        if (!high || header->instance_number > mc_dicom_number_of(high)) high = slice;
    }
    if (!unplaced) return MC_OK;
    if (!are_numbered) return refuse_unplaced(unplaced);
    return low ? place_among_others(scan, low, high, unplaced) : place_all(scan);
}
