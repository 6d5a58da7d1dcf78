#include "formats/volume/zarr/attributes.h"

#include <stdio.h>
#include <stdlib.h>

/* From version 0.5 on, they lie under "ome". */
static const mc_json *ome_attribute(const mc_zarr_node *group, const char *key) {
    const mc_json *found = mc_json_member(mc_json_member(group->attributes, "ome"), key);
    return found ? found : mc_json_member(group->attributes, key);
}

const mc_json *mc_ome_image(const mc_zarr_node *group) {
    return group->is_array ? NULL : mc_json_first(ome_attribute(group, "multiscales"));
}

/* Takes one number, or a list. Gives their count, or 0 for anything else. */
static int read_numbers(const mc_json *value, double numbers[MC_MAX_AXES]) {
    int count = 0;
    bool is_list = mc_json_is_list(value);
    for (const mc_json *item = is_list ? mc_json_first(value) : value; item;
         item = is_list ? mc_json_next(item) : NULL) {
        if (count == MC_MAX_AXES || !isfinite(mc_json_number(item))) return 0;
        numbers[count++] = mc_json_number(item);
    }
    return count;
}

static void copy_unit(const mc_json *name, char unit[MC_UNIT_NAME_SIZE]) {
    snprintf(unit, MC_UNIT_NAME_SIZE, "%s", mc_json_text(name) ? mc_json_text(name) : "");
}

/* Takes a list of names or of OME's axes, or a string of letters. False if it has another length. */
static bool read_axes(const mc_json *axes, int ndim, mc_array_notes *notes) {
    const char *letters = mc_json_text(axes);
    const mc_json *axis = mc_json_first(axes);
    if ((letters ? (int64_t)strlen(letters) : mc_json_count_from(axis)) != ndim) return false;
    for (int n = 0; n < ndim; n++, axis = mc_json_next(axis)) {
        const char *name = mc_json_text(mc_json_is_object(axis) ? mc_json_member(axis, "name") : axis);
        const mc_json *type = mc_json_member(axis, "type"), *unit = mc_json_member(axis, "unit");
        notes->letters[n] = mc_axis_letter(letters ? (char[]){letters[n], 0} : name ? name : "");
        if (mc_json_text(type) && !mc_zarr_says(type, "space")) notes->letters[n] = 'c';
        copy_unit(unit, notes->units[n]);
        if (unit) notes->unit_count = ndim;
    }
    return true;
}

static const mc_json *first_of(const mc_json *object, const char *const *keys) {
    while (*keys && !mc_json_member(object, *keys))
        keys++;
    return *keys ? mc_json_member(object, *keys) : NULL;
}
#define FIRST_OF(object, ...) first_of(object, (const char *const[]){__VA_ARGS__, NULL})

void mc_zarr_read_notes(const mc_zarr_node *array, int ndim, mc_array_notes *notes) {
    if (!read_axes(mc_json_member(array->metadata, "dimension_names"), ndim, notes))
        read_axes(FIRST_OF(array->attributes, MC_AXES_ATTRIBUTES), ndim, notes);
    const mc_json *steps = FIRST_OF(array->attributes, MC_STEP_ATTRIBUTES);
    notes->step_count = read_numbers(steps, notes->steps);
    notes->origin_count = read_numbers(FIRST_OF(array->attributes, MC_ORIGIN_ATTRIBUTES), notes->origin);
    const mc_json *units = FIRST_OF(array->attributes, MC_UNIT_ATTRIBUTES);
    if (steps && mc_names_micrometres(mc_json_key(steps))) {
        notes->unit_count = 1;
        memcpy(notes->units[0], "um", sizeof "um");
    } else if (mc_json_text(units)) {
        notes->unit_count = 1;
        copy_unit(units, notes->units[0]);
    } else if (units) {
        notes->unit_count = 0;
        for (const mc_json *unit = mc_json_first(units); unit && notes->unit_count < ndim;
             unit = mc_json_next(unit))
            copy_unit(unit, notes->units[notes->unit_count++]);
    }
}

static mc_status apply_transformations(const mc_json *owner, int ndim, mc_array_notes *notes) {
    const mc_json *change = mc_json_first(mc_json_member(owner, "coordinateTransformations"));
    for (; change; change = mc_json_next(change)) {
        const char *type = mc_json_text(mc_json_member(change, "type"));
        if (type && strcmp(type, "identity") == 0) continue;
        bool scales = type && strcmp(type, "scale") == 0;
        if (!scales && (!type || strcmp(type, "translation") != 0))
            return mc_fail(MC_ERR_UNSUPPORTED, "its transformation \"%.64s\" is not supported; pass spacing",
                           type ? type : "");
        double numbers[MC_MAX_AXES];
        if (read_numbers(mc_json_member(change, type), numbers) != ndim)
            return mc_fail(MC_ERR_FORMAT, "its %s is not a list of %d numbers; pass spacing", type, ndim);
        for (int n = 0; n < ndim; n++) {
            if (scales) notes->steps[n] *= numbers[n];
            notes->origin[n] = scales ? notes->origin[n] * numbers[n] : notes->origin[n] + numbers[n];
        }
    }
    return MC_OK;
}

static mc_status read_placement(const mc_json *image, const mc_json *level, int ndim, mc_array_notes *notes) {
    notes->step_count = notes->origin_count = ndim;
    for (int n = 0; n < ndim; n++)
        notes->steps[n] = 1;
    if (mc_json_member(image, "coordinateSystems"))
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "the coordinate systems of OME-Zarr 0.6 are not supported; pass spacing");
    if (level != mc_ome_first_level(image) && !mc_json_member(level, "coordinateTransformations"))
        return mc_fail(MC_ERR_UNSUPPORTED, "it gives no scale for this resolution; pass spacing");
    MC_TRY(apply_transformations(level, ndim, notes));
    return apply_transformations(image, ndim, notes);
}

typedef struct {
    int64_t value;
    const char *name;
    uint8_t color[3];
    bool has_color;
} label_note;

static int by_value(const void *left, const void *right) {
    const label_note *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

/* Keeps those that give a name or a colour to a value other than 0. */
static int64_t collect_labels(const mc_json *entry, label_note *notes) {
    int64_t count = 0;
    for (; entry; entry = mc_json_next(entry)) {
        double value = mc_json_number(mc_json_member(entry, "label-value")), rgba[MC_MAX_AXES];
        if (!(fabs(value) < 0x1p53) || value != floor(value) || value == 0) continue;
        label_note note = {(int64_t)value,
                           mc_json_text(FIRST_OF(entry, "name", "label-name", "label", "class"))};
        note.has_color = read_numbers(mc_json_member(entry, "rgba"), rgba) >= 3;
        for (int channel = 0; note.has_color && channel < 3; channel++)
            note.color[channel] = (uint8_t)fmin(fmax(rgba[channel], 0), UINT8_MAX);
        if (note.name || note.has_color) notes[count++] = note;
    }
    return count;
}

static mc_status read_labels(const mc_json *table, mc_labels *labels) {
    const mc_json *colors = mc_json_first(mc_json_member(table, "colors"));
    const mc_json *properties = mc_json_first(mc_json_member(table, "properties"));
    if (!colors && !properties) return MC_OK;
    mc_buffer memory;
    MC_TRY(mc_buffer_allocate_items(mc_json_count_from(colors) + mc_json_count_from(properties),
                                    sizeof(label_note), &memory));
    label_note *notes = memory.data;
    int64_t count = collect_labels(colors, notes), kept = 0;
    count += collect_labels(properties, notes + count);
    qsort(notes, count, sizeof *notes, by_value);
    for (int64_t n = 0; n < count; n++) {
        if (kept == 0 || notes[kept - 1].value != notes[n].value) notes[kept++] = notes[n];
        label_note *merged = &notes[kept - 1];
        const char *name = merged->name ? merged->name : notes[n].name;
        if (!merged->has_color) *merged = notes[n];
        merged->name = name;
    }
    /* A colour for each of very many cells is no reason to refuse the image. */
    mc_status status = MC_OK;
    for (int64_t n = 0; n < kept && kept <= MC_MOST_LABELS && status == MC_OK; n++)
        status = mc_add_label(labels, notes[n].name, notes[n].has_color ? notes[n].color : NULL, 0,
                              notes[n].value);
    mc_buffer_free(&memory);
    return status;
}

mc_status mc_ome_read(const mc_zarr_node *group, const mc_json *level, int ndim, mc_array_notes *notes,
                      mc_description *file) {
    const mc_json *image = mc_ome_image(group), *axes = mc_json_member(image, "axes");
    if (axes && !read_axes(axes, ndim, notes))
        return mc_fail(MC_ERR_FORMAT, "its multiscales do not name the %d axes of its array", ndim);
    if (!axes && ndim == 5)
        memcpy(notes->letters, (char[]){'c', 'c', 'z', 'y', 'x'}, ndim); /* before version 0.3 */
    mc_status status = read_placement(image, level, ndim, notes);
    if (status != MC_OK && !file->options->spacing[0]) return status;
    if (status != MC_OK) notes->step_count = 0;

    const mc_json *own = mc_json_member(group->attributes, MC_ZARR_OWN_ATTRIBUTE),
                  *frame = mc_json_member(own, "frame");
    double space = mc_json_number(mc_json_member(own, "space"));
    file->frame = mc_zarr_says(frame, "RAS")   ? MC_FRAME_RAS
                  : mc_zarr_says(frame, "LPS") ? MC_FRAME_LPS
                                               : MC_FRAME_NONE;
    if (space >= 0 && space <= MC_SPACE_TEMPLATE) file->space = (mc_space)space;
    return read_labels(ome_attribute(group, "image-label"), &file->labels);
}
