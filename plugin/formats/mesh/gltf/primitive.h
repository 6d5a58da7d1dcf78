/* A primitive: the points, lines or triangles of one material. */
#pragma once
#include "formats/mesh/gltf/accessor.h"

typedef enum {
    MC_GLTF_POINTS, /* three kinds of lines follow */
    MC_GLTF_TRIANGLES = 4,
    MC_GLTF_STRIP,
    MC_GLTF_FAN
} mc_gltf_mode;

/* Any may be NULL. */
typedef struct {
    const mc_gltf_accessor *positions, *normals, *colors;
} mc_gltf_attributes;

typedef struct {
    const mc_json *json;
    mc_gltf_attributes attributes; /* with no positions, it shows nothing */
    const mc_gltf_accessor *indices;
    mc_gltf_mode mode;
    int64_t material;     /* or -1 */
    int64_t corner_count; /* its indices or, with none, its vertices */
    int64_t most_vertices, most_faces;
} mc_gltf_primitive;

mc_status mc_gltf_read_primitive(mc_gltf *gltf, const mc_json *json, mc_gltf_primitive *primitive);
/* Like mc_gltf_find_accessor, for one that must have a row for each of a primitive's vertices. */
mc_status mc_gltf_find_attribute(mc_gltf *gltf, const mc_gltf_primitive *primitive, const mc_json *object,
                                 const char *key, int least_width, int most_width,
                                 const mc_gltf_accessor **accessor);

/* Scratch for mc_gltf_add_faces. Zeroed, it is empty. */
typedef struct {
    mc_buffer indices;
    mc_buffer numbers; /* for each row, its new number from 1; all zero between calls */
    mc_buffer rows;
} mc_gltf_numbering;

typedef struct {
    const uint32_t *rows; /* of the attributes, until the next call; NULL for all, in order */
    int64_t count;
} mc_gltf_used_rows;

/* Appends its triangles to a shape that has room, and tells which vertices must follow the shape's own.
 * Primitives often share one accessor, and each uses a part of it. */
mc_status mc_gltf_add_faces(const mc_gltf_primitive *primitive, bool flipped, mc_gltf_numbering *numbering,
                            mc_file_shape *shape, mc_gltf_used_rows *used);
void mc_gltf_numbering_free(mc_gltf_numbering *numbering);
