/* A primitive's vertices as a viewer shows them before any animation: moved by the default weights of their
 * morph targets, and then by the joints of their skin. */
#pragma once
#include "formats/mesh/gltf/primitive.h"

typedef struct {
    const mc_json *weights;  /* the first morph weight, or NULL */
    const mc_affine *joints; /* from the mesh's coordinates to the scene's; NULL without a skin */
    int64_t joint_count;
} mc_gltf_pose;

enum { MC_GLTF_MOST_JOINT_SETS = 8 };

typedef struct {
    mc_gltf_attributes attributes;
    mc_gltf_pose pose;
    mc_buffer targets; /* those with a weight; the owner frees it, and may use it again */
    int64_t target_count;
    struct {
        const mc_gltf_accessor *joints, *weights;
    } sets[MC_GLTF_MOST_JOINT_SETS];
    int set_count;
} mc_gltf_posed;

mc_status mc_gltf_pose_primitive(mc_gltf *gltf, const mc_gltf_primitive *primitive, const mc_gltf_pose *pose,
                                 mc_gltf_posed *posed);
/* `normal` and `color` may be NULL, and must be if the primitive lacks them. The colour is linear. */
mc_status mc_gltf_read_vertex(const mc_gltf_posed *posed, int64_t row, float position[3], float normal[3],
                              float color[4]);
