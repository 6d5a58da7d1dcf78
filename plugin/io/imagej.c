#include "io/imagej.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/lengths.h"

enum { VALUE_SIZE = 64 };

typedef struct {
    const char *text;
    locale_t neutral;
} parser;

/* The value on the first line with this key, without the spaces around it. A long one is cut short. */
static bool find_value(const parser *from, const char *key, char value[VALUE_SIZE]) {
    for (const char *line = from->text; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, " \t\r\n");
        if (strncasecmp_l(line, key, strlen(key), from->neutral) != 0) continue;
        const char *rest = line + strlen(key);
        rest += strspn(rest, " \t");
        if (*rest != '=') continue;
        rest += 1 + strspn(rest + 1, " \t");
        size_t length = strcspn(rest, "\r\n");
        while (length > 0 && (rest[length - 1] == ' ' || rest[length - 1] == '\t'))
            length--;
        snprintf(value, VALUE_SIZE, "%.*s", length < VALUE_SIZE ? (int)length : VALUE_SIZE, rest);
        return true;
    }
    return false;
}

/* Leaves `number` alone if the key is absent. */
static mc_status read_number(const parser *from, const char *key, double *number) {
    char value[VALUE_SIZE], *end;
    if (!find_value(from, key, value)) return MC_OK;
    *number = strtod_l(value, &end, from->neutral);
    if (end != value && !*end && end < value + VALUE_SIZE - 1 && isfinite(*number)) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "the ImageJ description has %s=%s, which is not a number", key, value);
}

static mc_status read_count(const parser *from, const char *key, int64_t *count) {
    double number = 0;
    MC_TRY(read_number(from, key, &number));
    if (number < 0 || number > INT32_MAX || number != floor(number))
        return mc_fail(MC_ERR_FORMAT, "the ImageJ description's %s is not a count", key);
    *count = (int64_t)number;
    return MC_OK;
}

static void read_units(const parser *from, mc_imagej *found) {
    static const char *const keys[] = {"unit", "yunit", "zunit"};
    char first[VALUE_SIZE] = "", own[VALUE_SIZE];
    find_value(from, keys[0], first);
    const mc_length *common = mc_find_length(first);
    if (common) found->unit = common->name;
    for (int axis = 1; axis < 3 && common; axis++) {
        if (!find_value(from, keys[axis], own)) continue;
        const mc_length *length = mc_find_length(own);
        if (length)
            found->to_unit[axis] = length->angstroms / common->angstroms;
        else
            found->unit = ""; /* as after a reslice along time: no one length describes all axes */
    }
}

static mc_status read_fields(const parser *from, mc_imagej *found) {
    static const char *const origins[] = {"xorigin", "yorigin", "zorigin"};
    char version[VALUE_SIZE];
    found->present = find_value(from, "ImageJ", version);
    if (!found->present) return MC_OK;
    MC_TRY(read_count(from, "images", &found->images));
    MC_TRY(read_count(from, "channels", &found->channels));
    MC_TRY(read_count(from, "slices", &found->slices));
    MC_TRY(read_count(from, "frames", &found->frames));
    MC_TRY(read_number(from, "spacing", &found->depth));
    found->depth = found->depth == 0 ? 1 : fabs(found->depth); /* as ImageJ takes it */
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(read_number(from, origins[axis], &found->origin[axis]));
    read_units(from, found);
    return MC_OK;
}

mc_status mc_imagej_parse(const char *description, mc_imagej *found) {
    *found = (mc_imagej){.depth = 1, .unit = "", .to_unit = {1, 1, 1}};
    parser from = {description, newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!from.neutral) return mc_fail(MC_ERR_MEMORY, "out of memory");
    mc_status status = read_fields(&from, found);
    freelocale(from.neutral);
    return status;
}
