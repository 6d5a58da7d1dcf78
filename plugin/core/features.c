#include "core/features.h"

/* Whether CMake defined the macro as 1: the name of an undefined one stays as it is, and is longer. */
#define TEXT_OF(text) #text
#define FOUND(macro) (sizeof TEXT_OF(macro) == sizeof "1")

static const mc_feature features[MC_FEATURE_COUNT] = {
    [MC_FEATURE_DEFLATE] = {"faster gzip", "libdeflate-dev", FOUND(MC_HAVE_LIBDEFLATE)},
    [MC_FEATURE_DLPACK] = {"DLPack", "libdlpack-dev", FOUND(MC_HAVE_DLPACK)},
    [MC_FEATURE_ZIP] = {"NPZ and 3MF files", "libzip-dev", FOUND(MC_HAVE_LIBZIP)},
    [MC_FEATURE_PNG] = {"PNG files", "libpng-dev", FOUND(MC_HAVE_LIBPNG)},
    [MC_FEATURE_STB] = {"JPEG and colour BMP", "libstb-dev", FOUND(MC_HAVE_STB)},
    [MC_FEATURE_TIFF] = {"TIFF files", "libtiff-dev", FOUND(MC_HAVE_LIBTIFF)},
    [MC_FEATURE_XML] = {"XML metadata and 3MF", "libexpat1-dev", FOUND(MC_HAVE_EXPAT)},
    [MC_FEATURE_JSON] = {"JSON, glTF and Zarr", "libcjson-dev", FOUND(MC_HAVE_CJSON)},
    [MC_FEATURE_CSV] = {"reading CSV", "libcsv-dev", FOUND(MC_HAVE_LIBCSV)},
    [MC_FEATURE_BLOSC] = {"Blosc chunks", "libblosc-dev", FOUND(MC_HAVE_BLOSC)},
    [MC_FEATURE_ZSTD] = {"Zstandard chunks", "libzstd-dev", FOUND(MC_HAVE_ZSTD)},
    [MC_FEATURE_HDF5] = {"HDF5 files", "libhdf5-dev", FOUND(MC_HAVE_HDF5)},
    [MC_FEATURE_LZF] = {"LZF chunks in HDF5", "liblzf-dev", FOUND(MC_HAVE_LZF)},
    [MC_FEATURE_DICOM] = {"DICOM", "libgdcm-dev", FOUND(MC_HAVE_GDCM)},
    [MC_FEATURE_BLAS] = {"large matrices", "libopenblas-dev and liblapacke-dev", FOUND(MC_HAVE_OPENBLAS)},
    [MC_FEATURE_CUBLAS] = {"large matrices on GPUs", "cuBLAS and cuSOLVER", FOUND(MC_HAVE_CUBLAS)},
    [MC_FEATURE_FFTW] = {"Fourier transforms", "libfftw3-dev", FOUND(MC_HAVE_FFTW)},
    [MC_FEATURE_CUFFT] = {"FFTs on GPUs", "cuFFT", FOUND(MC_HAVE_CUFFT)},
    [MC_FEATURE_EDIT] = {"line editing", "libedit-dev", FOUND(MC_HAVE_LIBEDIT)},
    [MC_FEATURE_SCREEN] = {"pictures in a terminal", "libchafa-dev and libglib2.0-dev", FOUND(MC_HAVE_CHAFA)},
    [MC_FEATURE_MPI] = {"MPI", "libopenmpi-dev", FOUND(MC_HAVE_MPI)},
    [MC_FEATURE_VIEW] = {"the viewer's server", "libmicrohttpd-dev", FOUND(MC_HAVE_MICROHTTPD)},
};

const mc_feature *mc_optional_feature(int index) {
    return index >= 0 && index < MC_FEATURE_COUNT ? &features[index] : NULL;
}

mc_status mc_feature_missing(mc_feature_id id) {
    return mc_fail(MC_ERR_UNSUPPORTED, "mooncube was built without %s; install %s and build again",
                   features[id].name, features[id].package);
}
