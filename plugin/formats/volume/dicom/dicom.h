/* DICOM in steps: find the files, choose one series, arrange its frames, see that none is missing, and
 * decode. */
#pragma once
#include "formats/volume/common/description.h"
#include "formats/volume/dicom/helper.h"

typedef struct mc_dicom_zip mc_dicom_zip;

typedef struct {
    char *path;
    const char *name;  /* the part of `path` that messages show */
    int64_t serial;    /* unique in the process */
    mc_dicom_zip *zip; /* if it is a `member` of one, within which `path` lies */
    int64_t member;
    bool is_chosen, is_copy;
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
    mc_dicom_file *file;
    mc_dicom_frame *frame;
    double height;         /* along the normal */
    int64_t place, volume; /* the ranks of its height and of its volume */
    double key;            /* what it is sorted by for the moment, or the checksum of its values */
    double depth;          /* in a resampled series, where it lies among its volume's planes */
    int64_t plane;         /* its own, or else the next; counted through all the volumes */
} mc_dicom_slice;

typedef struct {
    mc_buffer files, strays, slices;
    int64_t file_count, stray_count, slice_count;
    mc_dicom_zip *zip;
    int64_t depth, volume_count; /* a segmentation may have no slice for some of these planes */
    int64_t slices_in_volume;    /* of a scan; `depth`, unless it is resampled */
    bool is_resampled, lacks_step;
    bool is_scattered; /* over several folders */
    int odd_images;    /* within the series, which are left out */
} mc_dicom_scan;

/* Whether the file starts as DICOM does, or the folder holds such a file at some depth. */
bool mc_dicom_is_at(const char *path);
/* Reads each file's header. Call mc_dicom_free_files also after a failure. */
mc_status mc_dicom_find_files(const char *path, mc_sources *sources, mc_dicom_scan *scan);
void mc_dicom_free_files(mc_dicom_scan *scan);

/* Lists the slices of the one series that `wanted`, which may be NULL, leaves. */
mc_status mc_dicom_choose_series(const char *wanted, mc_dicom_scan *scan);
/* Takes a few images of another form than the rest from among the chosen files. */
void mc_dicom_leave_out_odd_images(mc_dicom_scan *scan);
/* Whether the file at `path` lies where one of the listed slices might. */
bool mc_dicom_lies_among_slices(const mc_dicom_scan *scan, const char *path);
/* Refuses a stray that looks like a lost slice of that series. */
mc_status mc_dicom_check_strays(const mc_dicom_scan *scan);
/* Gives each slice its plane and sorts them by it. Refuses those that do not form grids. */
mc_status mc_dicom_stack(mc_dicom_scan *scan, mc_affine *affine);
/* Refuses a stacked series whose own counts or numbers show that slices are missing. */
mc_status mc_dicom_check_counts(const mc_dicom_scan *scan);

/* The `read` of an mc_format. */
mc_status mc_dicom_read_planes(const mc_description *file, int64_t first, int64_t count, void *samples);
/* Of the slice's scaled values. The other arguments are as for mc_dicom_fetch. */
mc_status mc_dicom_checksum(mc_dicom_worker **worker, const mc_dicom_slice *slice, mc_buffer *scratch,
                            uint32_t *sum);

/* These two take a worker if they need one and `*worker` is NULL. Return it afterwards. */

/* What is wrong with the file itself goes into its header. */
mc_status mc_dicom_inspect(mc_dicom_worker **worker, mc_dicom_file *file);
/* Gives a frame's pixels as little-endian words or bits. They last until the worker or `scratch` is next
 * used. */
mc_status mc_dicom_fetch(mc_dicom_worker **worker, const mc_dicom_slice *slice, mc_buffer *scratch,
                         const void **pixels);
