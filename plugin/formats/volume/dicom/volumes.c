/* Slices that share a place are copies, or belong to different volumes. */
#include <stdlib.h>

#include "core/threads.h"
#include "formats/volume/dicom/stack.h"
#include "kernels/common/core/base.h"

/* Of a pixel's width: heights this close are one place, rounded in two ways. */
static const double SAME_PLACE = 0.01, LEAST_STEP = 1e-6;
static const double UNREAD = -1; /* the key of a slice whose checksum is wanted */

static int64_t number_places(mc_dicom_slice *slices, int64_t count) {
    const double *spacing = slices->frame->spacing;
    bool is_measured = slices->file->header.is_measured && slices->file->header.is_placed;
    double tolerance = is_measured ? SAME_PLACE * MC_MIN(spacing[0], spacing[1]) : LEAST_STEP;
    slices->place = 0;
    for (mc_dicom_slice *slice = slices + 1; slice < slices + count; slice++)
        slice->place = slice[-1].place + (mc_dicom_gap_before(slice) > tolerance);
    return slices[count - 1].place + 1;
}

static int compare_numbers(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    int order = MC_DICOM_ORDER(mc_dicom_number_of(a), mc_dicom_number_of(b));
    return order ? order : MC_DICOM_ORDER(a->frame - a->file->frames, b->frame - b->file->frames);
}

static int compare_origins(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    int order = compare_numbers(a, b);
    return order ? order : MC_DICOM_ORDER(a->file, b->file);
}

/* 0 if only their numbers could tell them apart. */
static int compare_contents(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    int order = MC_DICOM_ORDER(a->place, b->place);
    if (!order) order = mc_dicom_compare_indices(a, b);
    /* By their bytes, since any order that keeps equal traits together will do. */
    const void *mine = a->frame->traits, *theirs = b->frame->traits;
    return order ? order : memcmp(mine, theirs, sizeof a->frame->traits);
}

static int compare_for_copies(const void *first, const void *second) {
    const mc_dicom_slice *a = first, *b = second;
    int order = compare_contents(a, b);
    if (!order) order = MC_DICOM_ORDER(a->key, b->key);
    return order ? order : compare_origins(a, b);
}

static bool may_be_copies(const mc_dicom_slice *a, const mc_dicom_slice *b, bool renumbered) {
    return a->file != b->file && compare_contents(a, b) == 0 && (renumbered || compare_numbers(a, b) == 0);
}

static mc_status sum_suspects(void *slices, mc_tasks *tasks) {
    mc_dicom_worker *worker = NULL;
    mc_buffer scratch = {0};
    mc_status status = MC_OK;
    for (int64_t n; status == MC_OK && mc_next_task(tasks, &n);) {
        mc_dicom_slice *slice = (mc_dicom_slice *)slices + n;
        if (slice->key != UNREAD) continue;
        uint32_t sum = 0;
        status = mc_dicom_checksum(&worker, slice, &scratch, &sum);
        slice->key = sum;
    }
    mc_dicom_return_worker(&worker);
    mc_buffer_free(&scratch);
    return status;
}

/* By their values, since anonymisers give copies new UIDs, and may give one UID to all. */
static mc_status drop_copies(mc_dicom_scan *scan, bool renumbered) {
    mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slice_count, *kept = slices;
    for (mc_dicom_slice *slice = slices; slice < end; slice++)
        slice->key = 0;
    qsort(slices, scan->slice_count, sizeof *slices, compare_for_copies);
    bool any = false;
    for (mc_dicom_slice *slice = slices + 1; slice < end; slice++)
        if (may_be_copies(slice - 1, slice, renumbered)) {
            slice[-1].key = slice->key = UNREAD;
            any = true;
        }
    if (!any) return MC_OK;
    MC_TRY(mc_parallel(scan->slice_count, sum_suspects, slices));
    qsort(slices, scan->slice_count, sizeof *slices, compare_for_copies);
    for (mc_dicom_slice *slice = slices + 1; slice < end; slice++)
        if (slice->key == kept->key && may_be_copies(kept, slice, renumbered)) {
            slice->file->is_chosen = false;
            slice->file->is_copy = true;
        } else {
            *++kept = *slice;
        }
    scan->slice_count = kept + 1 - slices;
    return MC_OK;
}

/* Whether each place has as many slices as any other. They are sorted by it. */
static bool is_balanced(const mc_dicom_scan *scan, int64_t places) {
    const mc_dicom_slice *slices = scan->slices.data;
    for (int64_t n = 0; n < scan->slice_count; n++)
        if (slices[n].place != n / (scan->slice_count / places)) return false;
    return true;
}

static int compare_keys(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    return a->volume != b->volume ? MC_DICOM_ORDER(a->volume, b->volume) : MC_DICOM_ORDER(a->key, b->key);
}

static int compare_for_volumes(const void *first, const void *second) {
    const mc_dicom_slice *a = first, *b = second;
    int order = compare_keys(a, b);
    if (!order) order = MC_DICOM_ORDER(a->place, b->place);
    return order ? order : compare_origins(a, b);
}

/* Splits each volume by its slices' keys, unless a part would have fewer than `least_places`. */
static void split_by_key(mc_dicom_scan *scan, int64_t least_places) {
    mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slice_count;
    qsort(slices, scan->slice_count, sizeof *slices, compare_for_volumes);
    int64_t places = 1;
    for (const mc_dicom_slice *slice = slices + 1; slice <= end; slice++) {
        bool goes_on = slice < end && compare_keys(slice - 1, slice) == 0;
        if (!goes_on && places < least_places) return;
        places = goes_on ? places + (slice->place != slice[-1].place) : 1;
    }
    mc_dicom_slice before = *slices;
    for (mc_dicom_slice *slice = slices + 1; slice < end; slice++) {
        int64_t volume = slice[-1].volume + (compare_keys(&before, slice) != 0);
        before = *slice;
        slice->volume = volume;
    }
}

/* Where nothing else differs, the first slice to be numbered at each place is of the first volume. Gives in
 * `pair` two slices that are parted so, if any are. */
static mc_status split_by_number(mc_dicom_scan *scan, mc_dicom_slice pair[2]) {
    mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slice_count;
    for (mc_dicom_slice *slice = slices; slice < end; slice++)
        slice->key = 0;
    qsort(slices, scan->slice_count, sizeof *slices, compare_for_volumes);
    for (mc_dicom_slice *slice = slices + 1; slice < end; slice++) {
        if (slice->volume != slice[-1].volume || slice->place != slice[-1].place) continue;
        if (slice->file != slice[-1].file && mc_dicom_number_of(slice) == mc_dicom_number_of(slice - 1))
            return mc_fail(
                MC_ERR_FORMAT,
                "%s and %s differ, but have the same place and instance number; give each scan its "
                "own folder",
                mc_dicom_show(slice - 1).text, mc_dicom_show(slice).text);
        slice->key = slice[-1].key + 1;
        memcpy(pair, slice - 1, 2 * sizeof *pair);
    }
    split_by_key(scan, 0);
    return MC_OK;
}

static int64_t slices_from(const mc_dicom_slice *first, const mc_dicom_slice *end) {
    const mc_dicom_slice *slice = first;
    while (slice < end && slice->volume == first->volume)
        slice++;
    return slice - first;
}

static mc_status split_into_volumes(mc_dicom_scan *scan, int64_t places) {
    mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slice_count, pair[2] = {{0}};
    /* A trait, unlike an index, may differ from slice to slice. It counts if it parts them evenly. */
    for (int n = 0; n < MC_DICOM_INDICES + MC_DICOM_TRAITS; n++) {
        bool is_index = n < MC_DICOM_INDICES, varies = false;
        for (mc_dicom_slice *slice = slices; slice < end; slice++) {
            slice->key = is_index ? slice->frame->indices[n] : slice->frame->traits[n - MC_DICOM_INDICES];
            varies |= slice->key != slices->key;
        }
        if (varies) split_by_key(scan, is_index ? 0 : places);
    }
    MC_TRY(split_by_number(scan, pair));
    int64_t depth = scan->slices_in_volume = slices_from(slices, end);
    for (const mc_dicom_slice *first = slices; first < end; first += depth) {
        long long count = slices_from(first, end);
        if (count == depth) continue;
        if (pair->file)
            return mc_fail(
                MC_ERR_FORMAT,
                "%s and %s differ, but lie at the same place, and such slices make volumes of %lld "
                "and %lld: slices are missing, or scans overlap; restore them, or give each scan its "
                "own folder",
                mc_dicom_show(pair).text, mc_dicom_show(pair + 1).text, (long long)depth, count);
        return mc_fail(
            MC_ERR_FORMAT,
            "slices are missing: the time or echo of %s has %lld, but that of %s has %lld; restore "
            "them, or move the shorter one away",
            mc_dicom_show(slices).text, (long long)depth, mc_dicom_show(first).text, count);
    }
    return MC_OK;
}

/* Times and echoes tell volumes apart only where slices share a place: else each slice may have its own. */
mc_status mc_dicom_find_volumes(mc_dicom_scan *scan) {
    int64_t places = scan->slices_in_volume = number_places(scan->slices.data, scan->slice_count);
    if (scan->slice_count > places) MC_TRY(drop_copies(scan, false));
    if (!is_balanced(scan, places)) MC_TRY(drop_copies(scan, true));
    if (scan->slice_count > places) MC_TRY(split_into_volumes(scan, places));
    scan->volume_count = scan->slice_count / scan->slices_in_volume;
    return MC_OK;
}
