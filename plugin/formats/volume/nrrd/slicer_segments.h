/* The table of segments that 3D Slicer keeps among the key/value pairs of a NRRD header. */
#pragma once
#include "formats/volume/common/description.h"
#include "io/text.h"

/* Zeroed, it is empty. End with mc_buffer_free. */
typedef struct {
    mc_buffer list;
    int64_t count;
} mc_slicer_segments;

bool mc_is_segment_pair(const char *line);
/* Keeps what the last line of `text`, which is such a pair, says. */
mc_status mc_read_segment_pair(const mc_text *text, mc_slicer_segments *segments);
/* The description's shape must be set first. */
mc_status mc_adopt_segments(const mc_slicer_segments *segments, mc_description *file);
