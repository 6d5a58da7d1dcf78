/* The usual attributes for voxel sizes and the names of axes. One of another form is passed over. */
#include <stdio.h>
#include <stdlib.h>

#include "formats/volume/hdf5/helper/helper.h"

static const char *first_of(hid_t dataset, const char *const *names) {
    while (*names && H5Aexists(dataset, *names) <= 0)
        names++;
    return *names;
}
#define FIRST_OF(dataset, ...) first_of(dataset, (const char *const[]){__VA_ARGS__, NULL})

/* Gives how many values it has, or 0 if it is absent or has too many. */
static int open_attribute(hid_t dataset, const char *name, hid_t *attribute, hid_t *type) {
    if (!name) return 0;
    *attribute = checked(H5Aopen(dataset, name, H5P_DEFAULT));
    *type = checked(H5Aget_type(*attribute));
    hssize_t count = H5Sget_simple_extent_npoints(checked(H5Aget_space(*attribute)));
    return count > 0 && count <= MC_MAX_AXES ? (int)count : 0;
}

static int read_numbers(hid_t dataset, const char *name, double numbers[MC_MAX_AXES]) {
    hid_t attribute, type;
    int count = open_attribute(dataset, name, &attribute, &type);
    if (!count || (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT)) return 0;
    checked(H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers));
    return count;
}

static int read_texts(hid_t dataset, const char *name, const char *texts[MC_MAX_AXES]) {
    hid_t attribute, type;
    int count = open_attribute(dataset, name, &attribute, &type);
    if (!count || H5Tget_class(type) != H5T_STRING) return 0;
    if (H5Tis_variable_str(type) > 0) {
        checked(H5Aread(attribute, type, texts));
        for (int n = 0; n < count; n++)
            if (!texts[n]) texts[n] = "";
        return count;
    }
    size_t size = H5Tget_size(type) + 1;
    hid_t terminated = checked(H5Tcopy(type));
    checked(H5Tset_size(terminated, size));
    checked(H5Tset_strpad(terminated, H5T_STR_NULLTERM));
    char *bytes = calloc(count, size); /* lasts as long as the program */
    if (!bytes) refuse(MC_ERR_MEMORY, "out of memory");
    checked(H5Aread(attribute, terminated, bytes));
    for (int n = 0; n < count; n++)
        texts[n] = bytes + n * size;
    return count;
}

/* ilastik and VIGRA keep JSON, in which each axis has a "key". */
static void read_axis_tags(const char *text, int ndim, mc_array_notes *notes) {
    static const char key[] = "\"key\"";
    char letters[MC_MAX_AXES] = {0};
    int count = 0;
    for (; count < MC_MAX_AXES && (text = strstr(text, key)); count++) {
        text += strlen(key) + strspn(text + strlen(key), ": \t\r\n\"");
        if (text[0] && text[1] == '"') letters[count] = mc_axis_letter((char[]){text[0], 0});
    }
    if (count == ndim) memcpy(notes->letters, letters, sizeof letters);
}

void read_notes(hid_t dataset, int ndim, mc_array_notes *notes) {
    const char *texts[MC_MAX_AXES] = {0};
    if (read_texts(dataset, FIRST_OF(dataset, "axistags"), texts) == 1) read_axis_tags(texts[0], ndim, notes);
    int count = read_texts(dataset, FIRST_OF(dataset, MC_AXES_ATTRIBUTES), texts);
    for (int n = 0; n < ndim; n++) {
        if (count == ndim) notes->letters[n] = mc_axis_letter(texts[n]);
        if (count == 1 && strlen(texts[0]) == (size_t)ndim)
            notes->letters[n] = mc_axis_letter((char[]){texts[0][n], 0});
    }
    const char *steps = FIRST_OF(dataset, MC_STEP_ATTRIBUTES);
    notes->step_count = read_numbers(dataset, steps, notes->steps);
    notes->origin_count = read_numbers(dataset, FIRST_OF(dataset, MC_ORIGIN_ATTRIBUTES), notes->origin);
    notes->unit_count = read_texts(dataset, FIRST_OF(dataset, MC_UNIT_ATTRIBUTES), texts);
    if (steps && mc_names_micrometres(steps)) {
        notes->unit_count = 1;
        texts[0] = "um";
    }
    for (int n = 0; n < notes->unit_count; n++)
        (void)snprintf(notes->units[n], MC_UNIT_NAME_SIZE, "%s", texts[n] ? texts[n] : "");
}
