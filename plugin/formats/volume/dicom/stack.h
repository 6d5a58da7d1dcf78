/* The steps of mc_dicom_stack, and what they share. */
#pragma once
#include "formats/volume/dicom/dicom.h"

/* Headers round their numbers. One missing slice moves another by at least a third of a step. */
#define MC_DICOM_STEP_TOLERANCE 0.2

/* A comparison's result, as qsort wants it. */
#define MC_DICOM_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    char text[300];
} mc_dicom_slice_name;

mc_dicom_slice_name mc_dicom_show(const mc_dicom_slice *slice);
bool mc_dicom_face_alike(const mc_dicom_frame *a, const mc_dicom_frame *b);
bool mc_dicom_are_spaced_alike(const mc_dicom_frame *a, const mc_dicom_frame *b);
int mc_dicom_compare_indices(const mc_dicom_slice *a, const mc_dicom_slice *b);

static inline double mc_dicom_gap_before(const mc_dicom_slice *slice) {
    return slice->height - slice[-1].height;
}
static inline int64_t mc_dicom_number_of(const mc_dicom_slice *slice) {
    return slice->file->header.instance_number;
}

/* Gives a position to each slice of several files that lacks one. */
mc_status mc_dicom_place_by_number(mc_dicom_scan *scan);
/* Takes slices in the order of their heights, drops the copies, and sorts the rest into volumes. */
mc_status mc_dicom_find_volumes(mc_dicom_scan *scan);
/* Lays even planes through volumes whose slices lie unevenly, unless some are missing. */
mc_status mc_dicom_plan_resampling(mc_dicom_scan *scan, mc_affine *affine);
/* Refuses a gap that is wide enough for the instance numbers that it skips. */
mc_status mc_dicom_check_skipped_numbers(const mc_dicom_scan *scan, double least_gap);
/* Says that slices are missing before this one. */
mc_status mc_dicom_refuse_jump(const mc_dicom_slice *slice);
