/* DICOM in three steps: find the files, choose and order one series' slices, and decode them. */
#pragma once
#include "core/memory.h"
#include "io/gdcm/shim.h"

typedef struct {
    char *path;
    const char *name; /* the part of `path` that messages show */
    mc_dicom_header header;
} mc_dicom_file;

typedef struct {
    const mc_dicom_file *file;
    const mc_dicom_frame *frame;
    double height; /* along the normal */
} mc_dicom_slice;

typedef struct {
    const mc_dicom_module *module;
    mc_buffer files, slices;
    int64_t file_count, slice_count;
} mc_dicom_scan;

/* Whether the file starts as DICOM does, or the folder holds such a file at some depth. */
bool mc_dicom_is_at(const char *path);
/* Loads the module and reads each file's header. Call mc_dicom_free_files also after a failure. */
mc_status mc_dicom_find_files(const char *path, mc_dicom_scan *scan);
void mc_dicom_free_files(mc_dicom_scan *scan);

/* Lists the slices of the one series that `wanted`, which may be NULL, leaves. */
mc_status mc_dicom_choose_series(const char *wanted, mc_dicom_scan *scan);
/* Sorts the slices by position, and refuses those that do not form a regular grid. */
mc_status mc_dicom_stack(mc_dicom_scan *scan, mc_affine *affine);
