/* What the library and the DICOM helper program say to each other.
 *
 *   library --- control socket ---> supervisor     a packet carries one end of a new socket
 *      |                                | fork     GDCM is loaded once, so a worker starts quickly
 *      +------- that socket ------> worker         requests and replies; pixels come in shared memory
 *
 * The supervisor kills a worker whose socket closes, and ends with all of them when the control socket does.
 * A worker gets open files, never paths. Its first message is an mc_dicom_note that holds its MC_VERSION. */
#pragma once
#include "mooncube.h"

#define MC_DICOM_HELPER "mooncube-dicom"
#define MC_DICOM_NO_MEMORY "out of memory" /* the one fault that is not the file's */

enum { MC_DICOM_TEXT = 200, MC_DICOM_INDICES = 6, MC_DICOM_TRAITS = 7 };
enum { MC_DICOM_MOST_FRAMES = 1 << 20, MC_DICOM_MOST_SEGMENTS = 1 << 16 };

typedef struct {
    char text[MC_DICOM_TEXT];
} mc_dicom_note;

typedef struct {
    double position[3], orientation[6]; /* of the first pixel; along a row, then down a column */
    double spacing[2];                  /* between rows, then between columns */
    double step, thickness;             /* as stated, or 0 */
    double slope, intercept;
    /* Its segment, or its time, gate, echo and so on, the slowest first. They tell volumes apart. */
    int32_t indices[MC_DICOM_INDICES];
    /* Its acquisition, phase, echo time and so on, or 0. They may tell volumes apart, or vary within one. */
    double traits[MC_DICOM_TRAITS];
    int64_t begin, end; /* its bytes in the file */
    int first_bit;      /* of the byte at `begin`, for 1-bit pixels */
} mc_dicom_frame;

static inline void mc_dicom_normal(const mc_dicom_frame *frame, double normal[3]) {
    const double *u = frame->orientation, *v = u + 3;
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = u[(axis + 1) % 3] * v[(axis + 2) % 3] - u[(axis + 2) % 3] * v[(axis + 1) % 3];
}

typedef struct {
    int number;
    mc_dicom_note name; /* UTF-8 */
    uint8_t color[3];
    bool has_color;
} mc_dicom_segment;

typedef enum {
    MC_DICOM_SCAN,
    MC_DICOM_MASKS,     /* each frame belongs to the segment that its first index counts from 0 */
    MC_DICOM_LABEL_MAP, /* a pixel is a segment's number */
} mc_dicom_content;

typedef enum { MC_DICOM_LITTLE_ENDIAN, MC_DICOM_BIG_ENDIAN, MC_DICOM_COMPRESSED } mc_dicom_storage;

typedef struct {
    int rows, columns, bits_allocated, bits_stored;
    bool is_signed;
    mc_dicom_storage storage;
    int syntax; /* GDCM's number for it */
    int64_t frame_count;
} mc_dicom_pixels;

typedef struct {
    bool is_image, is_localiser, is_colour, is_projection;
    bool is_capture;  /* a secondary image, such as of a screen or a projection */
    bool is_placed;   /* in the patient's coordinates */
    bool is_measured; /* its pixel spacing is in millimetres */
    bool is_stack;    /* it has several frames, which lie in different places */
    bool lacks_step;  /* and they were put a unit apart */
    bool has_instance_number;
    bool needs_more;    /* of the file than is present; there is a fault too */
    mc_dicom_note kind; /* of what is no image */
    mc_dicom_note series_uid, series_number, description;
    mc_dicom_pixels pixels;
    mc_dicom_content content;
    int background; /* of the frames that a segmentation leaves out */
    int64_t segment_count;
    /* What it says of the other files and frames, or 0. */
    int64_t instance_number, slices_in_volume, images_in_acquisition, files_in_concatenation;
    mc_dicom_note fault; /* why the image cannot be read; the fields above may be incomplete */
} mc_dicom_header;

typedef enum {
    MC_DICOM_INSPECT,     /* gives a header, and unless that has a fault, its frames and then its segments */
    MC_DICOM_FIND_SERIES, /* gives a header that says only what kind of file it is, and of which series */
    MC_DICOM_IDENTIFY,    /* gives a header that says only what kind of file it is, from its first elements */
    MC_DICOM_DECODE, /* fills the shared memory with a frame's bytes, and gives a fault or an empty note */
} mc_dicom_action;

/* Where a DICOM file lies in what a descriptor holds. */
typedef struct {
    int64_t start, size;
    int64_t present; /* of its bytes, from its start */
} mc_dicom_extent;

/* The file's descriptor comes with it, and then that of the shared memory if the worker lacks it. */
typedef struct {
    mc_dicom_action action;
    mc_dicom_extent extent;
    int64_t shared_bytes;
    int64_t file_serial; /* the same for the frames of one reading of one file */
    mc_dicom_pixels pixels;
    int64_t begin, end;
} mc_dicom_request;

/* The most that a frame takes once it is decoded: 1-bit pixels may start anywhere in a byte. */
static inline int64_t mc_dicom_frame_bytes(const mc_dicom_pixels *pixels) {
    int64_t count = (int64_t)pixels->rows * pixels->columns;
    return pixels->bits_allocated == 1 ? count / 8 + 2 : count * (pixels->bits_allocated / 8);
}
