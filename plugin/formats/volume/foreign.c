#include "formats/volume/foreign.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/paths.h"

#define BY_BIO_FORMATS "convert it to OME-TIFF with Bio-Formats' bfconvert, or in Fiji"
#define UNPACK "unpack it, and name the file or folder that it holds"

static const struct {
    const char *extensions[8], *kind, *remedy;
} kinds[] = {
    {{".par", ".xrec"}, "a Philips PAR/REC scan", "convert it to NIfTI with dcm2niix or parrec2nii"},
    {{".mnc", ".mnc2"}, "a MINC volume", "convert it to NIfTI with mnc2nii"},
    {{".head", ".brik"}, "an AFNI dataset", "convert it to NIfTI with 3dAFNItoNIFTI"},
    {{".mif", ".mih"}, "an MRtrix image", "convert it to NIfTI with mrconvert"},
    {{".czi", ".lsm", ".zvi"}, "a Zeiss microscope's file", BY_BIO_FORMATS},
    {{".ims"}, "an Imaris file", BY_BIO_FORMATS},
    {{".nd2"}, "a Nikon microscope's file", BY_BIO_FORMATS},
    {{".lif", ".lof"}, "a Leica microscope's file", BY_BIO_FORMATS},
    {{".oib", ".oif", ".oir", ".vsi"}, "an Olympus microscope's file", BY_BIO_FORMATS},
    {{".dm3", ".dm4"}, "a Gatan DigitalMicrograph file", "convert it to MRC with IMOD's dm2mrc"},
    {{".am", ".amiramesh"}, "an Amira or Avizo file", "export it from there, or from Fiji, as TIFF"},
    {{".txm", ".txrm"}, "a Zeiss Xradia scan", "export its reconstruction as TIFF slices"},
    {{".isq", ".aim"}, "a Scanco scan", "export it as DICOM or TIFF slices"},
    {{".vgi", ".vgl"}, "a VGStudio project", "read its samples' file as raw data, with shape and dtype"},
    {{".vti"}, "a VTK XML image", "save it from ParaView as legacy .vtk or as .mha"},
    {{".vdb"}, "an OpenVDB grid", "copy it to a dense array, and save that as .npy"},
    {{".gif", ".webp", ".jp2", ".heic"}, "a picture of a kind that is not read", "convert it to PNG or TIFF"},
    {{".tar", ".tgz"}, "a tar archive", UNPACK},
    {{".7z"}, "a 7z archive", UNPACK},
    {{".rar"}, "a RAR archive", UNPACK},
    {{".bz2", ".xz", ".zst"}, "packed with something other than gzip", UNPACK},
};

mc_status mc_refuse_foreign(const char *path) {
    for (size_t row = 0; row < sizeof kinds / sizeof *kinds; row++)
        for (const char *const *extension = kinds[row].extensions; *extension; extension++)
            if (mc_find_extension(path, *extension))
                return mc_fail(MC_ERR_UNSUPPORTED, "it is %s; %s", kinds[row].kind, kinds[row].remedy);
    return MC_OK;
}

mc_status mc_explain_namesake(const char *path, mc_status status) {
    if ((status != MC_ERR_FORMAT && status != MC_ERR_UNSUPPORTED) || !mc_has_extension(path, ".rec"))
        return status;
    char header[PATH_MAX];
    int stem = (int)(strrchr(path, '.') - path);
    snprintf(header, sizeof header, "%.*s.%s", stem, path, path[stem + 1] == 'R' ? "PAR" : "par");
    return access(header, F_OK) == 0 ? mc_refuse_foreign(header) : status;
}
