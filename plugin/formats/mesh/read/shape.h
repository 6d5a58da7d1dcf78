/* The steps that finish one shape. */
#pragma once
#include "formats/mesh/reader.h"

/* Refuses a vertex that is not finite. */
mc_status mc_check_shape_vertices(const mc_file_shape *shape);
/* Refuses a face that has too few corners, or names no vertex. */
mc_status mc_check_shape_faces(const mc_file_shape *shape);
/* Drops the faces' colours. If they are all the same, that is `*only`. Otherwise `*only` is MC_NO_COLOR, and
 * vertices without colours take that of the first face that uses them. */
mc_status mc_move_face_colors(mc_file_shape *shape, mc_rgba *only);
/* Of triangles, as they are numbered. */
mc_status mc_shape_is_closed(const mc_file_shape *shape, bool *closed);
/* Makes equal positions one vertex, with the first one's colour. `loose` is NULL for all vertices, or lists
 * the `loose_count` that take part, in rising order. */
mc_status mc_weld_shape(mc_file_shape *shape, const int32_t *loose, int64_t loose_count);
