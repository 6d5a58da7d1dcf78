/* Chooses the dataset, and describes it. */
#include <stdio.h>

#include "formats/volume/hdf5/helper/helper.h"

enum { MOST_LISTED = 12 };

typedef struct {
    int count, counts[2]; /* of all that are listed; of those with three axes, and with more */
    char names[2][PATH_MAX];
    char listing[1200];
} census;

static herr_t note_object(hid_t file, const char *name, const H5O_info_t *about, void *context) {
    census *found = context;
    if (about->type != H5O_TYPE_DATASET) return 0;
    hid_t dataset = checked(H5Dopen2(file, name, H5P_DEFAULT)), space = checked(H5Dget_space(dataset));
    hsize_t extents[H5S_MAX_RANK];
    int ndim = H5Sget_simple_extent_dims(space, extents, NULL);
    H5Sclose(space);
    H5Dclose(dataset);
    if (ndim < 3) return 0;
    found->counts[ndim > 3]++;
    (void)snprintf(found->names[ndim > 3], PATH_MAX, "/%s", name);
    char *listing = found->listing;
    for (int n = -1; n < ndim && found->count < MOST_LISTED; n++) {
        size_t used = strlen(listing), left = sizeof found->listing - used;
        if (n < 0)
            (void)snprintf(listing + used, left, "\n  %.200s", name);
        else
            (void)snprintf(listing + used, left, "%s%llu", n ? " x " : ": ", (unsigned long long)extents[n]);
    }
    found->count++;
    return 0;
}

static const census *take_census(hid_t file) {
    static census found;
    checked(H5Ovisit(file, H5_INDEX_NAME, H5_ITER_INC, note_object, &found));
    return &found;
}

static const char *only_volume(hid_t file) {
    const census *found = take_census(file);
    int kind = found->counts[0] == 0;
    if (found->counts[kind] == 1) return found->names[kind];
    if (found->count == 0)
        refuse(MC_ERR_SHAPE,
               "it holds no dataset of three or more axes; for a slice or a link, set dataset to its name");
    refuse(MC_ERR_ARGUMENT, "it holds several volumes; set dataset to one of these:%s%s", found->listing,
           found->count > MOST_LISTED ? "\n  and more" : "");
}

static hid_t half_float(void) {
    hid_t type = checked(H5Tcopy(H5T_IEEE_F32LE));
    checked(H5Tset_fields(type, 15, 10, 5, 0, 10));
    checked(H5Tset_size(type, 2));
    checked(H5Tset_ebias(type, 15));
    return type;
}

static hid_t choose_type(hid_t stored, mc_dtype *dtype) {
    H5T_class_t kind = H5Tget_class(stored);
    size_t size = H5Tget_size(stored);
    if (kind == H5T_FLOAT && (size == 2 || size == 4 || size == 8)) {
        bool is_half = size == 2 && H5Tget_ebias(stored) == 15;
        *dtype = is_half ? MC_FLOAT16 : size == 8 ? MC_FLOAT64 : MC_FLOAT32;
        return is_half ? half_float() : size == 8 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    }
    if ((kind != H5T_INTEGER && kind != H5T_ENUM) || size > 8)
        refuse(MC_ERR_UNSUPPORTED, "its samples are %s, which are not supported",
               kind == H5T_COMPOUND ? "records or complex numbers"
               : kind == H5T_STRING ? "text"
                                    : "no plain numbers");
    static const mc_dtype integers[2][4] = {{MC_UINT8, MC_UINT16, MC_UINT32, MC_UINT64},
                                            {MC_INT8, MC_INT16, MC_INT32, MC_INT64}};
    hid_t native = checked(H5Tget_native_type(stored, H5T_DIR_ASCEND));
    *dtype = integers[H5Tget_sign(native) == H5T_SGN_2][__builtin_ctzl(H5Tget_size(native)) & 3];
    /* h5py's bools. */
    if (kind == H5T_ENUM && size == 1 && H5Tget_nmembers(stored) == 2 &&
        H5Tget_member_index(stored, "TRUE") >= 0)
        *dtype = MC_BOOL;
    return native;
}

static bool lies_in(hid_t file, hid_t dataset) {
    char own[PATH_MAX], other[PATH_MAX];
    checked(H5Fget_name(file, own, sizeof own));
    checked(H5Fget_name(dataset, other, sizeof other));
    return strcmp(own, other) == 0;
}

hid_t open_dataset(hid_t file, const char *name, mc_hdf5_header *header, hid_t *type) {
    (void)snprintf(header->dataset, sizeof header->dataset, "%s", *name ? name : only_volume(file));
    if (*name && H5Oexists_by_name(file, name, H5P_DEFAULT) <= 0) {
        const census *found = take_census(file);
        refuse(MC_ERR_ARGUMENT, "it has no dataset \"%.512s\", or that is a broken link%s%s", name,
               found->count ? "; set dataset to one of these:" : "", found->listing);
    }
    H5O_info_t about;
    checked(H5Oget_info_by_name(file, header->dataset, &about, H5P_DEFAULT));
    if (about.type != H5O_TYPE_DATASET) refuse(MC_ERR_ARGUMENT, "\"%.512s\" is a group, not a dataset", name);
    hid_t dataset = open_checked(file, header->dataset, 0, &header->chunk),
          stored = checked(H5Dget_type(dataset));
    *type = choose_type(stored, &header->dtype);

    hsize_t extents[H5S_MAX_RANK];
    header->shape.ndim =
        (int)checked(H5Sget_simple_extent_dims(checked(H5Dget_space(dataset)), extents, NULL));
    if (header->shape.ndim >= MC_MAX_AXES)
        refuse(MC_ERR_UNSUPPORTED, "it has more than %d axes", MC_MAX_AXES - 1);
    for (int n = 0; n < header->shape.ndim; n++)
        header->shape.extent[n] = (int64_t)extents[n];
    if (header->chunk.ndim != header->shape.ndim) header->chunk.ndim = 0;

    bool is_plain = H5Dget_storage_size(dataset) > 0 && H5Tequal(stored, *type) > 0 && lies_in(file, dataset);
    haddr_t position = is_plain ? H5Dget_offset(dataset) : HADDR_UNDEF;
    header->position = position > INT64_MAX ? -1 : (int64_t)position;
    if (H5Pget_external_count(checked(H5Dget_create_plist(dataset))) > 0) header->position = -1;
    read_notes(dataset, header->shape.ndim, &header->notes);
    return dataset;
}
