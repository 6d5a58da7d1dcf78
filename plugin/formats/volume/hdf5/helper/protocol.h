/* What the library and the HDF5 helper program say to each other. libhdf5 crashes on some damaged files and
 * serves one thread at a time, so each thread that reads has a process of its own, on a socket that is its
 * standard input.
 *
 *   helper:  its MC_VERSION, in MC_HDF5_GREETING bytes
 *   library: an mc_hdf5_opening           helper: a reply and, if that is MC_OK, an mc_hdf5_header
 *   library: any mc_hdf5_requests         helper: a reply and, if that is MC_OK, the samples
 *
 * Before a reply the helper may ask leave to open a file, and the library answers with a bool. */
#pragma once
#include <limits.h>

#include "formats/volume/common/array_notes.h"

#define MC_HDF5_HELPER "mooncube-hdf5"

enum { MC_HDF5_GREETING = 512 };

typedef struct {
    char path[PATH_MAX];    /* absolute */
    char dataset[PATH_MAX]; /* empty for the only volume */
} mc_hdf5_opening;

typedef struct {
    bool asks_leave;
    mc_status status;
    char text[PATH_MAX]; /* the cause of a failure, or the path to open, which may be relative to the input's
                            folder */
} mc_hdf5_reply;

typedef struct {
    char dataset[PATH_MAX];
    mc_shape shape;
    mc_shape chunk; /* with no axes if it has no chunks */
    mc_dtype dtype;
    int64_t position; /* of samples that lie in the input just as they would in memory, or -1 */
    mc_array_notes notes;
} mc_hdf5_header;

typedef struct {
    int64_t first[MC_MAX_AXES], count[MC_MAX_AXES], step[MC_MAX_AXES];
} mc_hdf5_request;
