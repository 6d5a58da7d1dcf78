/* Naming and comparing slices. */
#include <stdio.h>

#include "formats/volume/dicom/stack.h"

static const double TOLERANCE = 1e-3; /* headers round their numbers */

mc_dicom_slice_name mc_dicom_show(const mc_dicom_slice *slice) {
    mc_dicom_slice_name shown;
    int used = snprintf(shown.text, sizeof shown.text, "\"%.256s\"", slice->file->name);
    if (slice->file->header.pixels.frame_count > 1)
        snprintf(shown.text + used, sizeof shown.text - used, " frame %lld",
                 (long long)(slice->frame - slice->file->frames) + 1);
    return shown;
}

bool mc_dicom_face_alike(const mc_dicom_frame *a, const mc_dicom_frame *b) {
    for (int n = 0; n < 6; n++)
        if (fabs(a->orientation[n] - b->orientation[n]) > TOLERANCE) return false;
    return true;
}

bool mc_dicom_are_spaced_alike(const mc_dicom_frame *a, const mc_dicom_frame *b) {
    for (int n = 0; n < 2; n++)
        if (fabs(a->spacing[n] - b->spacing[n]) > TOLERANCE * fabs(a->spacing[n])) return false;
    return true;
}

int mc_dicom_compare_indices(const mc_dicom_slice *a, const mc_dicom_slice *b) {
    for (int n = 0; n < MC_DICOM_INDICES; n++)
        if (a->frame->indices[n] != b->frame->indices[n])
            return a->frame->indices[n] > b->frame->indices[n] ? 1 : -1;
    return 0;
}
