/* The header of a NRRD file whose raw samples follow it. */
#include "formats/volume/nrrd/output.h"

#include <locale.h>
#include <stdio.h>

#include "formats/volume/common/labels.h"
#include "io/text.h"
#include "volume/lengths.h"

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
}

static void write_name(FILE *text, const mc_label *label) {
    for (size_t n = 0; n < sizeof label->name - 1 && label->name[n]; n++) {
        char letter = label->name[n];
        bool line_end = letter == '\n' || letter == '\r';
        if (line_end || letter == '\\') fputc('\\', text);
        fputc(line_end ? 'n' : letter, text);
    }
}

/* As 3D Slicer reads them. */
static void write_segments(FILE *text, const mc_volume_plan *plan) {
    const int64_t *extent = mc_array_shape(&plan->data)->extent;
    for (int n = 0; n < plan->options.label_count; n++) {
        const mc_label *label = &plan->options.labels[n];
        fprintf(text, "\nSegment%d_ID:=Segment_%lld\nSegment%d_Name:=", n, (long long)label->value, n);
        write_name(text, label);
        fprintf(text, "\nSegment%d_Layer:=0\nSegment%d_LabelValue:=%lld", n, n, (long long)label->value);
        fprintf(text, "\nSegment%d_Extent:=0 %lld 0 %lld 0 %lld", n, (long long)extent[0] - 1,
                (long long)extent[1] - 1, (long long)extent[2] - 1);
        if (label->has_color)
            fprintf(text, "\nSegment%d_Color:=%g %g %g", n, label->color[0] / 255.0, label->color[1] / 255.0,
                    label->color[2] / 255.0);
    }
}

static mc_status end_header(mc_volume_plan *plan) {
    if (plan->options.label_count > MC_MOST_LABELS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d labels", MC_MOST_LABELS);
    FILE *text = open_memstream(&plan->appendix, &plan->appendix_size);
    if (!text) return mc_fail(MC_ERR_MEMORY, "out of memory");
    write_segments(text, plan);
    /* A comment pads the header, since only aligned samples can be mapped. */
    fputs("\n# mooncube", text);
    fprintf(text, "%*s\n\n", (int)(-(plan->header_size + ftell(text) + 2) % DATA_ALIGNMENT), "");
    bool failed = ferror(text);
    if (fclose(text) != 0 || failed || !plan->appendix) return mc_fail(MC_ERR_MEMORY, "out of memory");
    if (plan->header_size + plan->appendix_size <= MC_LONGEST_TEXT_HEADER) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "its labels take more than %d MiB", MC_LONGEST_TEXT_HEADER >> 20);
}

mc_status mc_plan_nrrd(mc_volume_plan *plan) {
    plan->dtype = mc_working_dtype(plan->dtype);
    MC_TRY(choose_unit(plan));
    locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!neutral) return mc_fail(MC_ERR_MEMORY, "out of memory");
    locale_t hosts = uselocale(neutral);
    append_fields(plan);
    mc_status status = end_header(plan);
    uselocale(hosts);
    freelocale(neutral);
    return status;
}
