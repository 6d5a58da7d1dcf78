/* The header of a NRRD file whose raw samples follow it. */
#include <locale.h>
#include <stdio.h>

#include "io/lengths.h"
#include "io/volume_output.h"

enum { LONGEST_UNIT = 15, DATA_ALIGNMENT = 16 };

#define APPEND(plan, ...)                                                  \
    ((plan)->header_size += snprintf((plan)->header + (plan)->header_size, \
                                     sizeof(plan)->header - (plan)->header_size, __VA_ARGS__))

/* Readers differ over escapes and over bytes beyond ASCII. */
static bool is_plain(const char *unit) {
    for (const unsigned char *letter = (const unsigned char *)unit; *letter; letter++)
        if (*letter < ' ' || *letter > '~' || strchr("\"'\\", *letter)) return false;
    return strlen(unit) <= LONGEST_UNIT;
}

static mc_status choose_unit(mc_volume_plan *plan) {
    if (is_plain(plan->unit)) return MC_OK;
    const mc_length *length = mc_find_length(plan->unit, strlen(plan->unit));
    if (!length)
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "a unit in NRRD is at most %d printable ASCII characters, without quotes or backslashes",
            LONGEST_UNIT);
    plan->unit = length->name;
    return MC_OK;
}

static void append_column(mc_volume_plan *plan, int column) {
    const mc_affine *affine = &plan->affine;
    APPEND(plan, " (%.17g,%.17g,%.17g)", affine->rows[0][column], affine->rows[1][column],
           affine->rows[2][column]);
}

static void append_fields(mc_volume_plan *plan) {
    static const char *const spaces[] = {[MC_FRAME_NONE] = "space dimension: 3",
                                         [MC_FRAME_RAS] = "space: right-anterior-superior",
                                         [MC_FRAME_LPS] = "space: left-posterior-superior"};
    const int64_t *extent = mc_array_shape(&plan->data)->extent;
    const mc_dtype_info *type = &mc_dtypes[plan->dtype];
    APPEND(plan, "NRRD0004\ntype: %s\ndimension: 3\n%s\nsizes: %lld %lld %lld\nspace directions:",
           mc_is_float(plan->dtype) ? type->c_type : type->name, spaces[plan->frame], (long long)extent[0],
           (long long)extent[1], (long long)extent[2]);
    for (int axis = 0; axis < 3; axis++)
        append_column(plan, axis);
    APPEND(plan, "\nkinds: domain domain domain\nendian: little\nencoding: raw\nspace origin:");
    append_column(plan, 3);
    if (*plan->unit) APPEND(plan, "\nspace units: \"%s\" \"%s\" \"%s\"", plan->unit, plan->unit, plan->unit);
    /* A comment pads the header, since only aligned samples can be mapped. */
    APPEND(plan, "\n# mooncube");
    while ((plan->header_size + 2) % DATA_ALIGNMENT != 0)
        APPEND(plan, " ");
    APPEND(plan, "\n\n");
}

mc_status mc_plan_nrrd(mc_volume_plan *plan) {
    plan->dtype = mc_working_dtype(plan->dtype);
    MC_TRY(choose_unit(plan));
    locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!neutral) return mc_fail(MC_ERR_MEMORY, "out of memory");
    locale_t hosts = uselocale(neutral);
    append_fields(plan);
    uselocale(hosts);
    freelocale(neutral);
    return MC_OK;
}
