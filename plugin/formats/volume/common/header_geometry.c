#include "formats/volume/common/header_geometry.h"

#include <stdio.h>

#include "io/text.h"
#include "volume/lengths.h"

mc_status mc_arrange_axes(mc_description *file, int count, const int64_t *extents, const bool *spatial) {
    int axes[MC_MAX_AXES], in_space = 0, ndim = 3;
    for (int stored = 0; stored < count; stored++)
        axes[stored] = spatial[stored] && in_space < 3 ? in_space++ : ndim++;
    if (in_space < 2)
        return mc_fail(MC_ERR_SHAPE, "a volume needs two or three axes in space, but it has %d", in_space);
    file->stored_axes = count;
    file->shape.ndim = ndim;
    file->shape.extent[2] = 1;
    file->order.axis[0] = 2; /* stays for a single slice */
    for (int stored = 0; stored < count; stored++) {
        file->shape.extent[axes[stored]] = extents[stored];
        file->order.axis[ndim - 1 - stored] = axes[stored];
    }
    return MC_OK;
}

void mc_note_components(mc_description *file, int64_t count) {
    if (count == 3 || count == 4) file->index_picks = "colour channels or vector components";
}

void mc_complete_slice(mc_affine *affine) {
    double normal[3];
    for (int row = 0; row < 3; row++) {
        const double *next = affine->rows[(row + 1) % 3], *last = affine->rows[(row + 2) % 3];
        normal[row] = next[0] * last[1] - last[0] * next[1];
    }
    double length = hypot(hypot(normal[0], normal[1]), normal[2]);
    for (int row = 0; row < 3; row++)
        affine->rows[row][2] = length > 0 ? normal[row] / length : row == 2;
}

mc_status mc_adopt_unit(mc_description *file, int coordinate, const char *name, size_t length) {
    if (mc_spells(name, length, "|?|???|unknown|pixel|pixels")) return MC_OK;
    const mc_length *unit = mc_find_length(name, length);
    const mc_length *first = mc_find_length(file->unit, strlen(file->unit));
    char symbol[sizeof file->unit_text];
    if (!unit && length >= sizeof symbol)
        return mc_fail(MC_ERR_UNSUPPORTED, "the name of its unit is longer than %zu bytes",
                       sizeof symbol - 1);
    snprintf(symbol, sizeof symbol, "%.*s", (int)(unit ? strlen(unit->name) : length),
             unit ? unit->name : name);
    if (!*file->unit) file->unit = memcpy(file->unit_text, symbol, sizeof symbol);
    if (strcmp(file->unit, symbol) == 0) return MC_OK;
    if (!unit || !first)
        return mc_fail(MC_ERR_UNSUPPORTED, "its axes mix the units \"%s\" and \"%s\"", file->unit, symbol);
    for (int column = 0; column < 4; column++)
        file->affine.rows[coordinate][column] *= unit->angstroms / first->angstroms;
    return MC_OK;
}

bool mc_find_type(const mc_type_name *table, const char *name, size_t length, mc_dtype *dtype) {
    while (table->names && !mc_spells(name, length, table->names))
        table++;
    *dtype = table->dtype;
    return table->names;
}
