#include "core/parts.h"

/* Whether CMake defined the macro as 1: the name of an undefined one stays as it is, and is longer. */
#define TEXT_OF(text) #text
#define FOUND(macro) (sizeof TEXT_OF(macro) == sizeof "1")

static const mc_part parts[MC_PART_COUNT] = {
    [MC_PART_DEFLATE] = {"faster gzip", "libdeflate-dev", FOUND(MC_HAVE_LIBDEFLATE)},
    [MC_PART_DLPACK] = {"DLPack", "libdlpack-dev", FOUND(MC_HAVE_DLPACK)},
    [MC_PART_ZIP] = {"NPZ files", "libzip-dev", FOUND(MC_HAVE_LIBZIP)},
    [MC_PART_PNG] = {"PNG files", "libpng-dev", FOUND(MC_HAVE_LIBPNG)},
    [MC_PART_TIFF] = {"TIFF files", "libtiff-dev", FOUND(MC_HAVE_LIBTIFF)},
    [MC_PART_XML] = {"XML metadata", "libexpat1-dev", FOUND(MC_HAVE_EXPAT)},
    [MC_PART_JSON] = {"JSON metadata", "libcjson-dev", FOUND(MC_HAVE_CJSON)},
    [MC_PART_DICOM] = {"DICOM", "libgdcm-dev", FOUND(MC_HAVE_GDCM)},
    [MC_PART_SIMPLIFY] = {"mesh simplification", "libmeshoptimizer-dev", FOUND(MC_HAVE_MESHOPTIMIZER)},
    [MC_PART_BLAS] = {"large matrices", "libopenblas-dev and liblapacke-dev", FOUND(MC_HAVE_OPENBLAS)},
    [MC_PART_CUBLAS] = {"large matrices on GPUs", "cuBLAS and cuSOLVER", FOUND(MC_HAVE_CUBLAS)},
    [MC_PART_EDIT] = {"line editing", "libedit-dev", FOUND(MC_HAVE_LIBEDIT)},
    [MC_PART_MPI] = {"MPI", "libopenmpi-dev", FOUND(MC_HAVE_MPI)},
};

const mc_part *mc_optional_part(int index) {
    return index >= 0 && index < MC_PART_COUNT ? &parts[index] : NULL;
}

mc_status mc_part_missing(mc_part_id id) {
    return mc_fail(MC_ERR_UNSUPPORTED, "mooncube was built without %s; install %s and build again",
                   parts[id].name, parts[id].package);
}
