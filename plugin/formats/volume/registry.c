#include "formats/volume/registry.h"

#include <stdio.h>
#include <sys/stat.h>

#include "formats/mesh/formats.h"
#include "formats/volume/foreign.h"

/* Each is an mc_NAME_format in a folder beside this file. Where several would claim a path, the first wins.
 */
#define FORMATS(X) \
    X(nifti)       \
    X(npy)         \
    X(npz) X(nrrd) X(metaimage) X(vtk) X(raw) X(mrc) X(mgh) X(hdf5) X(zarr) X(dicom) X(pictures) X(tiff)

#define DECLARE(name) extern const mc_format mc_##name##_format;
#define ROW(name) {#name, &mc_##name##_format},
FORMATS(DECLARE)
const mc_volume_format_row mc_volume_formats[] = {FORMATS(ROW){0}};

/* Names with commas between them, for a message. */
typedef struct {
    char text[512];
} name_list;

static void add_name(name_list *list, const char *name) {
    size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", name);
}

mc_status mc_format_of(const char *path, const mc_format **format) {
    name_list known = {""};
    for (const mc_volume_format_row *row = mc_volume_formats; row->name; row++) {
        *format = row->format;
        if (mc_format_extension(row->format, path)) return MC_OK;
        for (const char *const *extension = row->format->extensions; *extension; extension++)
            add_name(&known, *extension);
    }
    return mc_fail(MC_ERR_UNSUPPORTED, "its extension is not one of %s, with or without .gz", known.text);
}

mc_status mc_format_to_save(const char *path, bool has_labels, const mc_format **format) {
    name_list known = {""};
    for (const mc_volume_format_row *row = mc_volume_formats; row->name; row++) {
        if (has_labels && !row->format->saves_labels) continue;
        *format = row->format;
        for (const char *const *extension = row->format->saved_as; *extension; extension++) {
            if (mc_has_extension(path, *extension)) return MC_OK;
            add_name(&known, *extension);
        }
    }
    if (has_labels)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "the names and colours of labels are kept only by %s; to save without them, "
                       "set the volume's labels to nil",
                       known.text);
    const char *last = strrchr(known.text, ',');
    return mc_fail(MC_ERR_UNSUPPORTED,
                   "a volume is saved as %.*s or%s; for the samples alone, save its data as .npy",
                   (int)(last - known.text), known.text, last + 1);
}

mc_status mc_format_to_decode(const char *name, const mc_format **format) {
    name_list known = {""};
    for (const mc_volume_format_row *row = mc_volume_formats; row->name; row++) {
        *format = row->format;
        for (int gzipped = 0; gzipped < 2 && row->format->self_contained; gzipped++) {
            char own[32];
            snprintf(own, sizeof own, "%s%s", row->format->extensions[0] + 1, gzipped ? ".gz" : "");
            if (strcmp(name, own) == 0) return MC_OK;
            add_name(&known, own);
        }
    }
    return mc_fail(MC_ERR_UNSUPPORTED, "the format \"%.32s\" is not one of %s", name, known.text);
}

size_t mc_volume_stem_length(const char *path) {
    if (!path) return 0;
    const mc_format *format;
    bool is_volume = mc_format_of(path, &format) == MC_OK && format != &mc_pictures_format;
    return is_volume ? (size_t)(mc_format_extension(format, path) - path) : strlen(path);
}

static mc_status choose_format(const char *path, const mc_format **format) {
    if (strlen(path) >= PATH_MAX) return mc_fail(MC_ERR_IO, "the path is too long");
    struct stat about;
    int failure = stat(path, &about) == 0 ? 0 : errno;
    bool folder = !failure && S_ISDIR(about.st_mode);
    if (!folder && mc_format_of(path, format) == MC_OK) return MC_OK;
    if (failure) return mc_fail(MC_ERR_IO, "%s", strerror(failure));
    const mc_mesh_format *of_meshes;
    if (!folder && mc_mesh_format_of(path, MC_TO_READ, &of_meshes) == MC_OK)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is a mesh, not a volume; read it with load_mesh");
    if (!folder) MC_TRY(mc_refuse_foreign(path));
    for (const mc_volume_format_row *row = mc_volume_formats; row->name; row++) {
        *format = row->format;
        errno = 0;
        if (row->format->claims && row->format->claims(path)) return MC_OK;
        if (errno == ENOMEM) return mc_fail(MC_ERR_MEMORY, "out of memory");
    }
    if (folder)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is a folder with no slices of a known format: DICOM, or TIFF, "
                                           "PNG, BMP or JPEG files whose names differ in one number");
    return mc_format_of(path, format);
}

mc_status mc_describe_file(const char *path, const mc_volume_options *options, mc_description *description) {
    const mc_format *format = &mc_raw_format;
    if (!options || options->raw.shape.ndim == 0) MC_TRY(choose_format(path, &format));
    return mc_explain_namesake(path,
                               mc_describe_as(format, path, (mc_bytes){0}, options, false, description));
}
