/* What ImageJ keeps in a TIFF's description: lines of key=value. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "formats/volume/tiff/account.h"
#include "io/text.h"
#include "volume/lengths.h"

enum { VALUE_SIZE = 64, MOST_COMPOSITE_CHANNELS = 8 };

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

static bool has_key(const char *description, const char *key) {
    char value[VALUE_SIZE];
    return find_value(description, key, value);
}

static bool has_value(const char *description, const char *key, const char *names) {
    char value[VALUE_SIZE];
    return find_value(description, key, value) && mc_value_is(value, names);
}

bool mc_is_imagej(const char *text) { return has_key(text, "imagej"); }

/* Converts the steps along y and z to the unit of x. */
static void read_units(const char *description, mc_tiff_account *account) {
    static const char *const keys[] = {"unit", "yunit", "zunit"};
    char first[VALUE_SIZE] = "", own[VALUE_SIZE];
    find_value(description, keys[0], first);
    const mc_length *common = mc_find_length(first, strlen(first));
    if (common) account->unit = common->name;
    for (int axis = 1; axis < 3 && common; axis++) {
        if (!find_value(description, keys[axis], own)) continue;
        const mc_length *length = mc_find_length(own, strlen(own));
        if (length)
            account->step[axis] *= length->angstroms / common->angstroms;
        else
            account->unit = ""; /* as after a reslice along time: no one length describes all axes */
    }
}

static mc_status read_geometry(const mc_tiff_reading *from, const char *description,
                               mc_tiff_account *account) {
    static const char *const origins[] = {"xorigin", "yorigin", "zorigin"};
    const mc_tiff_page *page = mc_stack_page(from->stack, mc_own_member(from).first_page);
    double *step = account->step, depth = 0;
    MC_TRY(read_number(description, "spacing", &depth));
    /* Micro-Manager names micrometres here, but keeps the tags in centimetres. */
    double scale = page->in_centimetres && has_value(description, "unit", "um") ? 1e4 : 1;
    step[0] = scale / page->resolution[0];
    step[1] = scale / page->resolution[1];
    step[2] = depth == 0 ? 1 : fabs(depth); /* ImageJ leaves out a depth of 1 */
    read_units(description, account);
    if (depth == 0 && from->is_slice) step[2] = step[0]; /* as ImageJ opens a sequence */

    double offsets[3] = {0}; /* of the sample that lies at 0 in the world */
    for (int axis = 0; axis < 3; axis++)
        MC_TRY(read_number(description, origins[axis], &offsets[axis]));
    if (has_value(description, "inverty", "true")) {
        step[1] = -step[1];
        if (offsets[1] == 0) offsets[1] = (double)page->height - 1;
    }
    for (int axis = 0; axis < 3; axis++)
        account->origin[axis] = 0 - offsets[axis] * step[axis];
    return MC_OK;
}

static mc_status read_calibration(const char *description, mc_calibration *calibration) {
    if (!has_key(description, "cf")) return MC_OK;
    int64_t function;
    MC_TRY(read_count(description, "cf", &function));
    *calibration = (mc_calibration){true, has_value(description, "zeroclip", "true"), (int)function};
    for (char key[] = "c0"; key[1] < '0' + MC_MOST_COEFFICIENTS && has_key(description, key); key[1]++)
        MC_TRY(read_number(description, key, &calibration->coefficients[calibration->coefficient_count++]));
    return MC_OK;
}

/* tifffile, which signs as this version, calls the only axis of a plain stack channels unless it is told
 * otherwise. Bio-Formats calls it frames. So such an axis is z, unless something else bears its name out. */
static bool is_truly_channels(const char *description, int64_t count) {
    if (has_value(description, "mode", "composite|color")) return count <= MOST_COMPOSITE_CHANNELS;
    return has_key(description, "mode") && count <= MOST_COMPOSITE_CHANNELS &&
           !has_key(description, "spacing") && !has_value(description, "imagej", "1.11a");
}

static bool is_truly_frames(const char *description) {
    return has_key(description, "finterval") ||
           (has_value(description, "imagej", "1.11a") && !has_key(description, "spacing"));
}

/* Replaces the grid's slices by channels, slices and frames. */
static mc_status read_axes(const char *description, mc_tiff_grid *grid) {
    int64_t images = grid->axes[1].extent, channels, stated_slices, frames;
    MC_TRY(read_count(description, "channels", &channels));
    MC_TRY(read_count(description, "slices", &stated_slices));
    MC_TRY(read_count(description, "frames", &frames));
    channels = MC_MAX(channels, 1);
    frames = MC_MAX(frames, 1);
    int64_t slices = images / (channels * frames);
    if (slices * channels * frames != images || (stated_slices && stated_slices != slices))
        return mc_fail(MC_ERR_FORMAT, "its %lld images are not %lld channels of %lld slices in %lld frames",
                       (long long)images, (long long)channels, (long long)MC_MAX(stated_slices, 1),
                       (long long)frames);
    if (channels == images && !is_truly_channels(description, channels)) return MC_OK;
    if (frames == images && !is_truly_frames(description)) return MC_OK;

    char order[VALUE_SIZE] = "czt";
    find_value(description, "order", order);
    if (!mc_value_is(order, "czt|ctz|zct|ztc|tcz|tzc") || strlen(order) != 3)
        return mc_fail(MC_ERR_FORMAT, "the ImageJ description has order=%s, which is no order of c, z and t",
                       order);
    for (grid->count = 1; grid->count < 4; grid->count++) {
        char name = (char)(order[grid->count - 1] & ~0x20); /* in upper case */
        grid->axes[grid->count].name = name;
        grid->axes[grid->count].extent = name == 'C' ? channels : name == 'Z' ? slices : frames;
    }
    return MC_OK;
}

mc_status mc_read_imagej_account(const mc_tiff_reading *from, const char *text, mc_tiff_account *account) {
    mc_tiff_member file = mc_own_member(from);
    MC_TRY(read_geometry(from, text, account));
    MC_TRY(read_calibration(text, &account->calibration));
    int64_t images;
    MC_TRY(read_count(text, "images", &images));
    /* ImageJ puts all samples after the first directory, and past 4 GiB writes no other directory. */
    bool unlisted = file.page_count == 1 && images > 1 && mc_holds_unlisted(from, file.first_page, images);
    mc_tiff_grid grid = mc_plain_grid(from->stack, file.first_page, unlisted ? images : file.page_count);
    grid.unlisted = unlisted;
    if (!from->is_slice || grid.axes[1].extent > 1) {
        if (images && images != grid.axes[1].extent) return mc_pages_missing(images, file.page_count);
        MC_TRY(read_axes(text, &grid));
    }
    return mc_take_grid(from, &grid, account);
}
