#include "formats/volume/common/named_axes.h"

#include "formats/volume/common/header_geometry.h"
#include "volume/lengths.h"

enum { MOST_COLOURS = 4 };

/* Without names, the last three axes are z, y and x. Of more, those of length 1 do not count, nor does a last
 * one that looks like colours. */
static void guess_other_axes(const mc_shape *stored, char *letters, mc_description *file) {
    int open[MC_MAX_AXES], count = 0, spare = stored->ndim - 3;
    for (int n = 0; n < stored->ndim; n++)
        spare -= letters[n] == 'c';
    for (int n = 0; n < stored->ndim; n++) {
        if (!letters[n] && spare > 0 && stored->extent[n] == 1) {
            letters[n] = 'c';
            spare--;
        }
        if (!letters[n]) open[count++] = n;
    }
    if (spare <= 0 || count == 0) return;
    int64_t first = stored->extent[open[0]], last = stored->extent[open[count - 1]];
    if (MC_MIN(first, last) <= MOST_COLOURS)
        file->index_picks = "volumes along an axis that may be colour channels";
    if (last <= MOST_COLOURS && last < first) letters[open[count - 1]] = 'c';
}

static mc_status name_axes(const mc_shape *stored, char *letters, mc_description *file) {
    guess_other_axes(stored, letters, file);
    for (const char *wanted = "xyz"; *wanted; wanted++) {
        const char *named = memchr(letters, *wanted, stored->ndim);
        if (named != memrchr(letters, *wanted, stored->ndim))
            return mc_fail(MC_ERR_FORMAT, "two of its axes are named %c", *wanted);
        char *open = named ? (char *)named : memrchr(letters, 0, stored->ndim);
        if (open) *open = *wanted;
        if (!open && *wanted != 'z')
            return mc_fail(MC_ERR_SHAPE,
                           "a volume needs two or three axes in space, but the array of %s has no %c",
                           mc_show_shape(stored).text, *wanted);
    }
    return MC_OK;
}

/* Where a list of `count` has stored axis `n`, which is number `in_space` of the `spatial` ones. */
static int entry_for(int count, int ndim, int n, int spatial, int in_space) {
    return count == ndim ? n : count == spatial ? in_space : count == 1 ? 0 : -1;
}

static mc_status set_geometry(mc_description *file, int ndim, const mc_array_notes *notes, const int *axes) {
    int spatial = 0, in_space = 0;
    const char *units[3] = {"", "", ""};
    for (int n = 0; n < ndim; n++)
        spatial += axes[n] < 3;
    for (int n = 0; n < ndim; n++) {
        if (axes[n] >= 3) continue;
        double *row = file->affine.rows[axes[n]];
        int step = entry_for(notes->step_count, ndim, n, spatial, in_space);
        /* A single number named "offset" is more likely about the values. */
        int origin =
            notes->origin_count > 1 ? entry_for(notes->origin_count, ndim, n, spatial, in_space) : -1;
        int unit = entry_for(notes->unit_count, ndim, n, spatial, in_space++);
        if (step < 0 && spatial == 2 && notes->step_count == 3) step = in_space;
        if (step < 0 && notes->step_count && !file->options->spacing[0])
            return mc_fail(MC_ERR_FORMAT, "it gives %d voxel sizes for %d axes; pass spacing",
                           notes->step_count, ndim);
        if (step < 0) continue;
        row[axes[n]] = notes->steps[step];
        if (origin >= 0) row[3] = notes->origin[origin];
        /* A single unit that is no length is that of the values. */
        const char *name = unit >= 0 ? notes->units[unit] : "";
        if (notes->unit_count > 1 || mc_find_length(name, strnlen(name, MC_UNIT_NAME_SIZE)))
            units[axes[n]] = name;
    }
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(mc_adopt_unit(file, axis, units[axis], strnlen(units[axis], MC_UNIT_NAME_SIZE)));
    return MC_OK;
}

mc_status mc_place_array(mc_description *file, const mc_shape *stored, const mc_array_notes *notes,
                         int axes[MC_MAX_AXES]) {
    if (stored->ndim >= MC_MAX_AXES)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d axes", MC_MAX_AXES - 1);
    char letters[MC_MAX_AXES];
    memcpy(letters, notes->letters, sizeof letters);
    MC_TRY(name_axes(stored, letters, file));
    file->shape = (mc_shape){3, {1, 1, 1}};
    for (int n = stored->ndim - 1; n >= 0; n--) {
        axes[n] = letters[n] >= 'x' && letters[n] <= 'z' ? letters[n] - 'x' : file->shape.ndim++;
        file->shape.extent[axes[n]] = stored->extent[n];
    }
    file->order.axis[0] = 2; /* stays for a single slice */
    memcpy(file->order.axis + file->shape.ndim - stored->ndim, axes, stored->ndim * sizeof *axes);
    file->chunks.extent[2] = 1;
    return set_geometry(file, stored->ndim, notes, axes);
}
