/* The DICOM module: all that the library asks of GDCM. Its functions may run on several threads at once. */
#pragma once
#include "mooncube.h"

typedef struct {
    double position[3], orientation[6]; /* of the first pixel; along a row, then down a column */
    double spacing[2];                  /* between rows, then between columns */
    double thickness, slope, intercept;
    int64_t begin, end; /* its bytes in the file */
} mc_dicom_frame;

enum { MC_DICOM_TEXT = 68, MC_DICOM_MESSAGE = 160 };

typedef struct {
    bool is_image, is_placed, is_localiser;
    char series_uid[MC_DICOM_TEXT], series_number[MC_DICOM_TEXT], description[MC_DICOM_TEXT];
    int rows, columns, bits_allocated, bits_stored, syntax;
    bool is_signed, is_colour;
    int64_t frame_count;
    mc_dicom_frame *frames;
    char fault[MC_DICOM_MESSAGE]; /* why the image cannot be read; the fields above may be incomplete */
} mc_dicom_header;

typedef struct {
    const char *version; /* MC_VERSION, which must be the library's */
    /* Fills a zeroed header, and checks it against the file. Takes `frames` from `allocate`. */
    void (*inspect)(const char *path, void *(*allocate)(size_t bytes), mc_dicom_header *header);
    /* Stores a frame's pixels as little-endian words of `bits_allocated`, or the cause in `fault`. */
    bool (*decode)(const char *path, const mc_dicom_header *header, const mc_dicom_frame *frame, void *pixels,
                   char fault[MC_DICOM_MESSAGE]);
} mc_dicom_module;

#define MC_DICOM_NO_MEMORY "out of memory" /* the one fault that is not the file's */
#define MC_DICOM_MODULE "libmooncube_dicom.so"
#define MC_DICOM_SYMBOL "mc_dicom_module_table"
