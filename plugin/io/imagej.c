#include "io/imagej.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/lengths.h"
#include "io/text.h"

enum { VALUE_SIZE = 64 };

/* The value on the first line with this key, without the spaces around it. A long one is cut short. */
static bool find_value(const char *description, const char *key, char value[VALUE_SIZE]) {
    for (const char *line = description; *line; line += strcspn(line, "\r\n")) {
        line = mc_skip_space(line);
        const char *rest = line + strcspn(line, "=\r\n");
        if (*rest != '=' || !mc_spells(line, rest - line, key)) continue;
        rest += 1 + strspn(rest + 1, " \t");
        size_t length = strcspn(rest, "\r\n");
        while (length > 0 && mc_is_space(rest[length - 1]))
            length--;
        snprintf(value, VALUE_SIZE, "%.*s", length < VALUE_SIZE ? (int)length : VALUE_SIZE, rest);
        return true;
    }
    return false;
}

/* Leaves `number` alone if the key is absent. */
static mc_status read_number(const char *description, const char *key, double *number) {
    char value[VALUE_SIZE];
    if (!find_value(description, key, value)) return MC_OK;
    if (strlen(value) < VALUE_SIZE - 1 && mc_parse_reals(value, 1, number) && isfinite(*number)) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "the ImageJ description has %s=%s, which is not a number", key, value);
}

static mc_status read_count(const char *description, const char *key, int64_t *count) {
    double number = 0;
    MC_TRY(read_number(description, key, &number));
    if (number < 0 || number > INT32_MAX || number != floor(number))
        return mc_fail(MC_ERR_FORMAT, "the ImageJ description's %s is not a count", key);
    *count = (int64_t)number;
    return MC_OK;
}

static void read_units(const char *description, mc_imagej *found) {
    static const char *const keys[] = {"unit", "yunit", "zunit"};
    char first[VALUE_SIZE] = "", own[VALUE_SIZE];
    find_value(description, keys[0], first);
    const mc_length *common = mc_find_length(first, strlen(first));
    if (common) found->unit = common->name;
    for (int axis = 1; axis < 3 && common; axis++) {
        if (!find_value(description, keys[axis], own)) continue;
        const mc_length *length = mc_find_length(own, strlen(own));
        if (length)
            found->to_unit[axis] = length->angstroms / common->angstroms;
        else
            found->unit = ""; /* as after a reslice along time: no one length describes all axes */
    }
}

mc_status mc_imagej_parse(const char *description, mc_imagej *found) {
    static const char *const origins[] = {"xorigin", "yorigin", "zorigin"};
    *found = (mc_imagej){.depth = 1, .unit = "", .to_unit = {1, 1, 1}};
    char version[VALUE_SIZE];
    found->present = find_value(description, "imagej", version);
    if (!found->present) return MC_OK;
    MC_TRY(read_count(description, "images", &found->images));
    MC_TRY(read_count(description, "channels", &found->channels));
    MC_TRY(read_count(description, "slices", &found->slices));
    MC_TRY(read_count(description, "frames", &found->frames));
    MC_TRY(read_number(description, "spacing", &found->depth));
    found->depth = found->depth == 0 ? 1 : fabs(found->depth); /* as ImageJ takes it */
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(read_number(description, origins[axis], &found->origin[axis]));
    read_units(description, found);
    return MC_OK;
}
