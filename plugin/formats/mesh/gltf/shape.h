/* A glTF mesh, with all its primitives, as one shape. */
#pragma once
#include "formats/mesh/gltf/pose.h"

typedef struct {
    float factor[4]; /* linear; white unless it has a colour */
    bool has_color;
} mc_gltf_material;

/* What the JSON tells of a mesh. */
typedef struct {
    const mc_json *primitives, *weights; /* the first of each */
    int64_t primitive_count;
    double most_vertices, most_faces;
    bool has_normals; /* in all primitives */
    bool is_painted;  /* the colour differs between vertices or between primitives */
    bool has_alpha;
    mc_gltf_material material; /* of all, unless it is painted */
} mc_gltf_survey;

/* Zeroed but for `gltf`, it is ready. End with mc_gltf_shaper_free. */
typedef struct {
    mc_gltf *gltf;
    mc_gltf_material *materials;
    mc_gltf_numbering numbering;
    mc_gltf_posed posed;
} mc_gltf_shaper;

mc_status mc_gltf_survey_mesh(mc_gltf_shaper *shaper, int64_t mesh, mc_gltf_survey *survey);
/* Adds a shape to the file. The caller has checked its size. */
mc_status mc_gltf_add_shape(mc_gltf_shaper *shaper, const mc_gltf_survey *survey, const mc_gltf_pose *pose);
void mc_gltf_shaper_free(mc_gltf_shaper *shaper);

mc_rgba mc_gltf_rgba(const float linear[4]);
