/* All that an OBJ file holds, before it is divided into parts. */
#pragma once
#include "formats/mesh/read/colors.h"
#include "formats/mesh/read/words.h"

typedef enum { MC_OBJ_OBJECT, MC_OBJ_GROUP, MC_OBJ_MATERIAL, MC_OBJ_LIBRARY, MC_OBJ_NOTE } mc_obj_mark_kind;

/* A statement that says something of the faces after it. */
typedef struct {
    mc_obj_mark_kind kind;
    mc_span text;
    int64_t vertex, face, corner; /* how many come before it */
} mc_obj_mark;

enum { MC_OBJ_NO_NORMAL = -1 };

typedef struct {
    mc_file_shape all; /* without normals or vertex colours */
    mc_obj_mark *marks;
    int64_t mark_count, normal_count;
    float *normals;          /* NULL if there are none */
    int32_t *corner_normals; /* likewise; each corner's row of `normals` */
    mc_raw_color *colors;    /* NULL, or one for each vertex */
} mc_obj_contents;

/* The caller frees `contents->all`, also on failure. */
mc_status mc_parse_obj(mc_scratch *scratch, const mc_mesh_source *source, mc_span text,
                       mc_obj_contents *contents);
/* Sets the faces' colours from the libraries of materials that can be found. */
mc_status mc_color_obj_faces(mc_scratch *scratch, const mc_mesh_source *source, mc_obj_contents *contents,
                             mc_mesh_file *file);
