/* What the header of a PLY file says. */
#pragma once
#include "core/dtype.h"
#include "formats/mesh/read/words.h"
#include "formats/mesh/reader.h"

typedef enum { MC_PLY_TEXT, MC_PLY_LITTLE_ENDIAN, MC_PLY_BIG_ENDIAN } mc_ply_encoding;

/* What a property is for. Positions and normals take three roles each, and a colour four. */
enum {
    MC_PLY_POSITION,
    MC_PLY_NORMAL = 3,
    MC_PLY_COLOR = 6,
    MC_PLY_ALPHA = 9,
    MC_PLY_UNUSED,
    MC_PLY_CORNERS,
    MC_PLY_ROLES
};

typedef struct {
    int role;
    bool is_list;
    mc_dtype type, count_type;
} mc_ply_property;

typedef enum { MC_PLY_OTHER, MC_PLY_VERTICES, MC_PLY_FACES, MC_PLY_STRIPS } mc_ply_kind;

typedef struct {
    mc_ply_kind kind;
    int64_t count;
    mc_ply_property *properties;
    int property_count;
    const mc_ply_property *by_role[MC_PLY_ROLES];
} mc_ply_element;

typedef struct {
    mc_ply_encoding encoding;
    mc_ply_element *elements;
    int element_count;
    const mc_ply_element *vertices, *faces; /* `faces` may be strips, or NULL */
    const char *body;
} mc_ply_header;

/* Comments go to `file` and `part`. */
mc_status mc_read_ply_header(mc_scratch *scratch, mc_span text, mc_ply_header *header, mc_mesh_file *file,
                             mc_file_part *part);
