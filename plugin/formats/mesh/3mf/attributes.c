#include "formats/mesh/3mf/attributes.h"

#include <math.h>
#include <string.h>

#include "formats/mesh/placement.h"
#include "io/number_input.h"
#include "io/text.h"

static mc_status refuse(const char *name, const char *text, const char *expected) {
    if (!text) return mc_fail(MC_ERR_FORMAT, "an element lacks its attribute \"%s\"", name);
    return mc_fail(MC_ERR_FORMAT, "%s=\"%.64s\" is not %s", name, text, expected);
}

static inline const char *trimmed(const char *text) { return *text == ' ' ? mc_skip_space(text) : text; }

static inline bool ends_at(const char *rest) { return rest && !*trimmed(rest); }

mc_status mc_3mf_coordinate(const char *name, const char *text, float *coordinate) {
    if (text && ends_at(mc_scan_float(trimmed(text), coordinate)) && isfinite(*coordinate)) return MC_OK;
    return refuse(name, text, "a finite number with a decimal point");
}

mc_status mc_3mf_index(const char *name, const char *text, int64_t *index) {
    if (text && ends_at(mc_scan_integer(trimmed(text), index)) && *index >= 0) return MC_OK;
    return refuse(name, text, "a whole number from 0 up");
}

/* It lists where the axes go, and then the origin. */
mc_status mc_3mf_transform(const char *name, const char *text, mc_affine *transform) {
    *transform = MC_IDENTITY;
    if (!text) return MC_OK;
    const char *rest = text;
    int count = 0;
    for (double number; count < 12 && mc_take_real(&rest, &number) && isfinite(number); count++)
        transform->rows[count % 3][count / 3] = number;
    return count == 12 && ends_at(rest) ? MC_OK : refuse(name, text, "12 finite numbers");
}

mc_status mc_3mf_color(const char *name, const char *text, mc_rgba *color, bool *has_alpha) {
    uint8_t channels[4] = {[3] = UINT8_MAX};
    int count = 0;
    const char *rest = text && *trimmed(text) == '#' ? trimmed(text) + 1 : "";
    for (int byte; count < 4 && (byte = mc_hex_byte(rest)) >= 0; rest += 2)
        channels[count++] = (uint8_t)byte;
    if (count < 3 || !ends_at(rest)) return refuse(name, text, "#RRGGBB or #RRGGBBAA");
    memcpy(color, channels, sizeof *color);
    *has_alpha |= count == 4;
    return MC_OK;
}
