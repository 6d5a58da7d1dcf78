/* DICOM in steps: find the files, choose one series, arrange its frames, see that none is missing, and
 * decode. */
#pragma once
#include "formats/volume/dicom/helper.h"
#include "io/sources.h"

typedef struct {
    char *path;
    const char *name; /* the part of `path` that messages show */
    int64_t serial;   /* unique in the process */
    bool is_chosen;
    mc_dicom_header header;
    mc_dicom_frame *frames;
    mc_dicom_segment *segments;
} mc_dicom_file;

/* Something beside the DICOM files, which matters only if it stands where a slice should. */
typedef struct {
    char *path;
    const char *name;
    enum { MC_DICOM_BLANK_FILE, MC_DICOM_OTHER_FILE, MC_DICOM_BROKEN_LINK, MC_DICOM_UNSEARCHED_FOLDER } kind;
} mc_dicom_stray;

typedef struct {
    const mc_dicom_file *file;
    const mc_dicom_frame *frame;
    double height; /* along the normal */
    int64_t plane; /* counted through all the volumes */
} mc_dicom_slice;

typedef struct {
    mc_buffer files, strays, slices;
    int64_t file_count, stray_count, slice_count;
    int64_t depth, volume_count; /* a segmentation may have no slice for some of these planes */
} mc_dicom_scan;

/* Whether the file starts as DICOM does, or the folder holds such a file at some depth. */
bool mc_dicom_is_at(const char *path);
/* Reads each file's header. Call mc_dicom_free_files also after a failure. */
mc_status mc_dicom_find_files(const char *path, mc_sources *sources, mc_dicom_scan *scan);
void mc_dicom_free_files(mc_dicom_scan *scan);

/* Lists the slices of the one series that `wanted`, which may be NULL, leaves. */
mc_status mc_dicom_choose_series(const char *wanted, mc_dicom_scan *scan);
/* Refuses a stray that looks like a lost slice of that series. */
mc_status mc_dicom_check_strays(const mc_dicom_scan *scan);
/* Gives each slice its plane and sorts them by it. Refuses those that do not form regular grids. */
mc_status mc_dicom_stack(mc_dicom_scan *scan, mc_affine *affine);
/* Refuses a stacked series whose own counts or numbers show that slices are missing. */
mc_status mc_dicom_check_counts(const mc_dicom_scan *scan);

/* These two take a worker if they need one and `*worker` is NULL. Return it afterwards. */

/* What is wrong with the file itself goes into its header. */
mc_status mc_dicom_inspect(mc_dicom_worker **worker, mc_dicom_file *file);
/* Gives a frame's pixels as little-endian words or bits. They last until the worker or `scratch` is next
 * used. */
mc_status mc_dicom_fetch(mc_dicom_worker **worker, const mc_dicom_slice *slice, mc_buffer *scratch,
                         const void **pixels);
