#include "formats/mesh/gltf/pose.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    float weight;
    mc_gltf_attributes shifts;
} target;

static mc_status add_targets(mc_gltf *gltf, const mc_gltf_primitive *primitive, mc_gltf_posed *posed) {
    const mc_json *json, *weight = posed->pose.weights;
    MC_TRY(mc_gltf_first(primitive->json, "targets", &json));
    for (; json && weight; json = mc_json_next(json), weight = mc_json_next(weight)) {
        target next = {(float)mc_json_number(weight)};
        if (!isfinite(next.weight)) return mc_fail(MC_ERR_FORMAT, "a morph weight is not a finite number");
        if (next.weight == 0) continue;
        MC_TRY(mc_gltf_find_attribute(gltf, primitive, json, "POSITION", 3, 3, &next.shifts.positions));
        MC_TRY(mc_gltf_find_attribute(gltf, primitive, json, "NORMAL", 3, 3, &next.shifts.normals));
        MC_TRY(mc_gltf_find_attribute(gltf, primitive, json, "COLOR_0", 3, 4, &next.shifts.colors));
        MC_TRY(mc_buffer_reserve(&posed->targets, (posed->target_count + 1) * sizeof next));
        ((target *)posed->targets.data)[posed->target_count++] = next;
    }
    return MC_OK;
}

static mc_status add_joint_sets(mc_gltf *gltf, const mc_gltf_primitive *primitive, mc_gltf_posed *posed) {
    const mc_json *named = mc_json_member(primitive->json, "attributes");
    for (int set = 0;; set++) {
        char joints_key[24], weights_key[24];
        (void)snprintf(joints_key, sizeof joints_key, "JOINTS_%d", set);
        (void)snprintf(weights_key, sizeof weights_key, "WEIGHTS_%d", set);
        const mc_gltf_accessor *joints, *weights;
        MC_TRY(mc_gltf_find_attribute(gltf, primitive, named, joints_key, 4, 4, &joints));
        MC_TRY(mc_gltf_find_attribute(gltf, primitive, named, weights_key, 4, 4, &weights));
        if (set > 0 && !joints && !weights) return MC_OK;
        if (!joints || !weights)
            return mc_fail(MC_ERR_FORMAT, "it has a skin, but no \"%s\"", joints ? weights_key : joints_key);
        if (set == MC_GLTF_MOST_JOINT_SETS)
            return mc_fail(MC_ERR_UNSUPPORTED, "its vertices follow more than %d joints each", 4 * set);
        posed->sets[set].joints = joints;
        posed->sets[set].weights = weights;
        posed->set_count++;
    }
}

mc_status mc_gltf_pose_primitive(mc_gltf *gltf, const mc_gltf_primitive *primitive, const mc_gltf_pose *pose,
                                 mc_gltf_posed *posed) {
    *posed = (mc_gltf_posed){primitive->attributes, *pose, posed->targets};
    MC_TRY(add_targets(gltf, primitive, posed));
    return pose->joints ? add_joint_sets(gltf, primitive, posed) : MC_OK;
}

static void shift(const mc_gltf_accessor *shifts, int64_t row, float weight, float *numbers) {
    if (!shifts || !numbers) return;
    float step[4];
    mc_gltf_read_row(shifts, row, step);
    for (int n = 0; n < shifts->width; n++)
        numbers[n] += weight * step[n];
}

/* Quantised weights add up only to nearly 1. A vertex with none follows the first joint, as in viewers. */
static mc_status blend_joints(const mc_gltf_posed *posed, int64_t row, mc_affine *blend) {
    *blend = (mc_affine){0};
    double total = 0;
    for (int set = 0; set < posed->set_count; set++) {
        float joints[4], weights[4];
        mc_gltf_read_row(posed->sets[set].joints, row, joints);
        mc_gltf_read_row(posed->sets[set].weights, row, weights);
        for (int n = 0; n < 4; n++) {
            if (weights[n] == 0) continue;
            if (!(joints[n] >= 0 && (double)joints[n] < (double)posed->pose.joint_count))
                return mc_fail(MC_ERR_FORMAT, "a vertex follows joint %.0f, but its skin has %" PRId64,
                               joints[n], posed->pose.joint_count);
            for (int cell = 0; cell < 12; cell++)
                blend->rows[cell / 4][cell % 4] +=
                    weights[n] * posed->pose.joints[(int64_t)joints[n]].rows[cell / 4][cell % 4];
            total += weights[n];
        }
    }
    for (int cell = 0; cell < 12 && total != 0; cell++)
        blend->rows[cell / 4][cell % 4] /= total;
    if (total == 0) *blend = posed->pose.joints[0];
    return MC_OK;
}

static void move_vertex(const mc_affine *by, float position[3], float normal[3]) {
    mc_vector_store(position, 0, mc_move_point(by, mc_vector_at(position, 0)));
    if (!normal) return;
    mc_normal_motion turn = mc_normal_motion_of(by);
    mc_vector_store(normal, 0, mc_move_normal(&turn, mc_vector_at(normal, 0)));
}

mc_status mc_gltf_read_vertex(const mc_gltf_posed *posed, int64_t row, float position[3], float normal[3],
                              float color[4]) {
    mc_gltf_read_row(posed->attributes.positions, row, position);
    if (normal) mc_gltf_read_row(posed->attributes.normals, row, normal);
    if (color) mc_gltf_read_row(posed->attributes.colors, row, color);
    for (int64_t n = 0; n < posed->target_count; n++) {
        const target *next = (const target *)posed->targets.data + n;
        shift(next->shifts.positions, row, next->weight, position);
        shift(next->shifts.normals, row, next->weight, normal);
        shift(next->shifts.colors, row, next->weight, color);
    }
    if (posed->pose.joints) {
        mc_affine blend;
        MC_TRY(blend_joints(posed, row, &blend));
        move_vertex(&blend, position, normal);
    }
    if (normal && (posed->target_count || posed->pose.joints))
        mc_vector_store(normal, 0, mc_vector_unit(mc_vector_at(normal, 0)));
    return MC_OK;
}
