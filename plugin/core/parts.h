#pragma once
#include "core/status.h"

typedef enum {
    MC_PART_DEFLATE,
    MC_PART_DLPACK,
    MC_PART_ZIP,
    MC_PART_PNG,
    MC_PART_TIFF,
    MC_PART_XML,
    MC_PART_JSON,
    MC_PART_DICOM,
    MC_PART_SIMPLIFY,
    MC_PART_BLAS,
    MC_PART_CUBLAS,
    MC_PART_EDIT,
    MC_PART_MPI,
    MC_PART_COUNT
} mc_part_id;

/* The failure of a feature that this build lacks. It names the package. */
mc_status mc_part_missing(mc_part_id id);
