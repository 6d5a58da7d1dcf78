/* Where a text header says that its samples are: after it, in another file, or in many. Raw samples in one
 * file are left to the shared stage. The description's shape and type must be set first. */
#pragma once
#include "formats/volume/common/codings.h"
#include "formats/volume/common/description.h"
#include "io/text.h"

/* What holds for each data file. The skips apply in this order. */
typedef struct {
    mc_coding coding;
    int64_t header_bytes, lines;
    int64_t bytes; /* after unpacking; -1 puts the samples at the end */
} mc_packing;

/* The samples start `position` bytes into the header's own file. */
mc_status mc_data_attached(mc_description *file, const mc_packing *packing, int64_t position);
/* Refuses attached raw samples that follow stray lines of text, and so would be read from the wrong place. */
mc_status mc_data_check_start(const mc_description *file);

/* Names are relative to the header's folder. */
mc_status mc_data_named(mc_description *file, const mc_packing *packing, const char *name);
/* One name on each remaining line. A file holds the fastest `axes` axes or, if that is all, an equal share.
 */
mc_status mc_data_listed(mc_description *file, const mc_packing *packing, int64_t axes, mc_text *text);

/* A name with one %d in it, perhaps with a width, and the numbers after it. */
typedef struct {
    const char *text;
    int length, mark_start, mark_end;
    int width;
    bool zeros;
    int count;
    int64_t numbers[4];
} mc_name_pattern;

bool mc_parse_name_pattern(const char *value, mc_name_pattern *pattern);
/* The pattern's first three numbers are the first, the last and the step. */
mc_status mc_data_numbered(mc_description *file, const mc_packing *packing, int64_t axes,
                           const mc_name_pattern *pattern);

mc_status mc_data_confirm(const mc_description *file);
mc_status mc_data_read(const mc_description *file, int64_t first, int64_t count, void *samples);
mc_status mc_data_finish(const mc_description *file);
void mc_data_release(void *state);
#define MC_DATA_FILE_HOOKS \
    .confirm = mc_data_confirm, .read = mc_data_read, .finish = mc_data_finish, .release = mc_data_release
