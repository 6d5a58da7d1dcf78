/* A zip of a study. Its members are unpacked into anonymous files in memory, which a worker can be given. */
#pragma once
#include <pthread.h>

#include "formats/volume/dicom/dicom.h"

struct mc_dicom_zip {
    mc_archive *archive;
    pthread_mutex_t lock; /* over the rest */
    int kept;             /* a file that holds the multi-frame members read so far, or -1 */
    int64_t kept_bytes;
    int64_t kept_ends[]; /* where each member ends in it, or 0 */
};

/* Refuses one past the limits. Close `*zip` also after a failure; it may be NULL. */
mc_status mc_dicom_open_zip(const char *path, mc_dicom_zip **zip);
void mc_dicom_close_zip(mc_dicom_zip *zip);

/* Gives a descriptor to close, which holds at least the member's first `bytes`, or all of it. */
mc_status mc_dicom_unpack(const mc_dicom_file *file, int64_t bytes, int *descriptor, mc_dicom_extent *extent);
/* The memory that the members of this volume stay in, once they have been read. */
int64_t mc_dicom_kept_bytes(const mc_dicom_scan *scan, int64_t volume);
