#pragma once
#include "core/status.h"

typedef enum {
    MC_FEATURE_DEFLATE,
    MC_FEATURE_DLPACK,
    MC_FEATURE_ZIP,
    MC_FEATURE_PNG,
    MC_FEATURE_STB,
    MC_FEATURE_TIFF,
    MC_FEATURE_XML,
    MC_FEATURE_JSON,
    MC_FEATURE_CSV,
    MC_FEATURE_BLOSC,
    MC_FEATURE_ZSTD,
    MC_FEATURE_HDF5,
    MC_FEATURE_LZF,
    MC_FEATURE_DICOM,
    MC_FEATURE_BLAS,
    MC_FEATURE_CUBLAS,
    MC_FEATURE_FFTW,
    MC_FEATURE_CUFFT,
    MC_FEATURE_EDIT,
    MC_FEATURE_SCREEN,
    MC_FEATURE_MPI,
    MC_FEATURE_VIEW,
    MC_FEATURE_COUNT
} mc_feature_id;

/* The failure of a feature that this build lacks. It names the package. */
mc_status mc_feature_missing(mc_feature_id id);
