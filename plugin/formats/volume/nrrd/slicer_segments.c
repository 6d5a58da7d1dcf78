#include "formats/volume/nrrd/slicer_segments.h"

#include <stdlib.h>

typedef struct {
    bool present, has_layer, has_value, has_color;
    int64_t layer, value;
    uint8_t color[3];
    char name[sizeof((mc_label *)NULL)->name + 1]; /* a byte more shows mc_add_label where it is cut */
} segment;

static const char prefix[] = "segment";
enum { PREFIX_LENGTH = sizeof prefix - 1 };

/* The key is "Segment", a number, "_" and a property. */
bool mc_is_segment_pair(const char *line) {
    if (strlen(line) <= PREFIX_LENGTH || !mc_spells(line, PREFIX_LENGTH, prefix)) return false;
    size_t digits = strspn(line + PREFIX_LENGTH, "0123456789");
    return digits > 0 && line[PREFIX_LENGTH + digits] == '_' && strstr(line, ":=");
}

/* NRRD escapes line ends and backslashes. */
static void read_name(const char *value, segment *into) {
    size_t length = 0;
    for (value = mc_skip_space(value); *value && length < sizeof into->name - 1; value++) {
        bool escaped = *value == '\\' && (value[1] == 'n' || value[1] == '\\');
        value += escaped;
        into->name[length++] = (char)(escaped && *value == 'n' ? '\n' : *value);
    }
    into->name[length] = 0;
}

static bool read_color(const char *value, segment *into) {
    for (int channel = 0; channel < 3; channel++) {
        double share;
        if (!mc_take_real(&value, &share) || !(share >= 0 && share <= 1)) return false;
        into->color[channel] = (uint8_t)lround(share * UINT8_MAX);
    }
    return into->has_color = true;
}

static bool read_count(const char *value, int64_t *number) {
    return mc_take_integer(&value, number) && mc_at_end(value);
}

mc_status mc_read_segment_pair(const mc_text *text, mc_slicer_segments *segments) {
    char *property;
    long long number = strtoll(text->line + PREFIX_LENGTH, &property, 10);
    if (number >= MC_MOST_LABELS) return mc_text_refuse(text, "passes the limit of 65536 segments");
    MC_TRY(mc_buffer_reserve(&segments->list, (number + 1) * sizeof(segment)));
    segment *list = segments->list.data, *own = &list[number];
    while (segments->count <= number)
        list[segments->count++] = (segment){0};
    own->present = true;

    const char *mark = strstr(property, ":="), *value = mark + 2;
    size_t length = mark - property;
    if (mc_spells(property, length, "name") || (mc_spells(property, length, "id") && !*own->name)) {
        read_name(value, own);
    } else if (mc_spells(property, length, "color") ||
               (mc_spells(property, length, "defaultcolor") && !own->has_color)) {
        if (*value && !read_color(value, own))
            return mc_text_refuse(text,
                                  "must hold 3 numbers from 0 to 1, like 0.5, with spaces between them");
    } else if (mc_spells(property, length, "layer")) {
        own->has_layer = true;
        if (!read_count(value, &own->layer) || own->layer < 0)
            return mc_text_refuse(text, "must hold a whole number of at least 0");
    } else if (mc_spells(property, length, "labelvalue")) {
        own->has_value = true;
        if (!read_count(value, &own->value)) return mc_text_refuse(text, "must hold a whole number");
    }
    return MC_OK;
}

/* Before Slicer 4.11, each segment had a layer of its own, where it was 1. */
mc_status mc_adopt_segments(const mc_slicer_segments *segments, mc_description *file) {
    int64_t layers = 1;
    for (int axis = 3; axis < file->shape.ndim; axis++)
        if (__builtin_mul_overflow(layers, file->shape.extent[axis], &layers)) layers = INT64_MAX;
    for (int64_t n = 0; n < segments->count; n++) {
        const segment *own = (const segment *)segments->list.data + n;
        int64_t layer = own->has_layer ? own->layer : own->has_value && layers == 1 ? 0 : n;
        /* Tools that cut a layer out of a file keep the whole table. */
        if (!own->present || layer >= layers) continue;
        MC_TRY(mc_add_label(&file->labels, own->name, own->has_color ? own->color : NULL, layer,
                            own->has_value ? own->value : 1));
    }
    if (file->labels.count) file->index_picks = NULL;
    return MC_OK;
}
